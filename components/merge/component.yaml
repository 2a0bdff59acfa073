# PIPELINE DEFINITION
# Name: merge
# Description: Joins the parts of all shards into the file that one machine would have written.
# Inputs:
#    parts: system.Dataset
#    run: system.Artifact
#    stage: str
# Outputs:
#    variants: system.Dataset
components:
  comp-merge:
    executorLabel: exec-merge
    inputDefinitions:
      artifacts:
        parts:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: One from each shard, by dsl.Collected.
          isArtifactList: true
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
      parameters:
        stage:
          description: 'Which component wrote the parts: generate or screen.'
          parameterType: STRING
    outputDefinitions:
      artifacts:
        variants:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-merge:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - merge
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef merge(run: Input[Artifact], stage: str, parts: Input[List[Dataset]],\
          \ variants: Output[Dataset]) -> None:\n    \"\"\"Joins the parts of all\
          \ shards into the file that one machine would have written.\n\n    Args:\n\
          \        run: From plan.\n        stage: Which component wrote the parts:\
          \ generate or screen.\n        parts: One from each shard, by dsl.Collected.\n\
          \        variants: variants.jsonl or screened.jsonl.\n    \"\"\"\n    from\
          \ ladder.kubeflow import tasks\n\n    tasks.merge(run, stage, parts, variants=variants)\n\
          \n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: merge
root:
  dag:
    outputs:
      artifacts:
        variants:
          artifactSelectors:
          - outputArtifactKey: variants
            producerSubtask: merge
    tasks:
      merge:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-merge
        inputs:
          artifacts:
            parts:
              componentInputArtifact: parts
            run:
              componentInputArtifact: run
          parameters:
            stage:
              componentInputParameter: stage
        taskInfo:
          name: merge
  inputDefinitions:
    artifacts:
      parts:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
        description: One from each shard, by dsl.Collected.
        isArtifactList: true
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
    parameters:
      stage:
        description: 'Which component wrote the parts: generate or screen.'
        parameterType: STRING
  outputDefinitions:
    artifacts:
      variants:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
