# PIPELINE DEFINITION
# Name: generate
# Description: Writes a tree of variants under each root of one shard. The last to finish tops up all trees.
# Inputs:
#    run: system.Artifact
#    shard: int
# Outputs:
#    part: system.Dataset
components:
  comp-generate:
    executorLabel: exec-generate
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
      parameters:
        shard:
          description: One of plan's numbers.
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        part:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-generate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - generate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef generate(run: Input[Artifact], shard: int, part: Output[Dataset])\
          \ -> None:\n    \"\"\"Writes a tree of variants under each root of one shard.\
          \ The last to finish tops up all trees.\n\n    Args:\n        run: From\
          \ plan.\n        shard: One of plan's numbers.\n        part: The trees,\
          \ for screen.\n    \"\"\"\n    from ladder.kubeflow import tasks\n\n   \
          \ tasks.generate(run, shard, part=part)\n\n"
        image: localhost/ladder-gpu:0.2.0
pipelineInfo:
  name: generate
root:
  dag:
    outputs:
      artifacts:
        part:
          artifactSelectors:
          - outputArtifactKey: part
            producerSubtask: generate
    tasks:
      generate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-generate
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
          parameters:
            shard:
              componentInputParameter: shard
        taskInfo:
          name: generate
  inputDefinitions:
    artifacts:
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
    parameters:
      shard:
        description: One of plan's numbers.
        parameterType: NUMBER_INTEGER
  outputDefinitions:
    artifacts:
      part:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
