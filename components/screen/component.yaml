# PIPELINE DEFINITION
# Name: screen
# Description: Gives each variant of one shard a status: kept, or why not.
# Inputs:
#    run: system.Artifact
#    shard: int
#    variants: system.Dataset
# Outputs:
#    part: system.Dataset
components:
  comp-screen:
    executorLabel: exec-screen
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
        variants:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: From the merge of generate's parts.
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
    exec-screen:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - screen
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef screen(run: Input[Artifact], variants: Input[Dataset], shard:\
          \ int, part: Output[Dataset]) -> None:\n    \"\"\"Gives each variant of\
          \ one shard a status: kept, or why not.\n\n    Args:\n        run: From\
          \ plan.\n        variants: From the merge of generate's parts.\n       \
          \ shard: One of plan's numbers.\n        part: The shard's rows, for merge.\n\
          \    \"\"\"\n    from ladder.kubeflow import tasks\n\n    tasks.screen(run,\
          \ variants, shard, part=part)\n\n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: screen
root:
  dag:
    outputs:
      artifacts:
        part:
          artifactSelectors:
          - outputArtifactKey: part
            producerSubtask: screen
    tasks:
      screen:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-screen
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
            variants:
              componentInputArtifact: variants
          parameters:
            shard:
              componentInputParameter: shard
        taskInfo:
          name: screen
  inputDefinitions:
    artifacts:
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
      variants:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
        description: From the merge of generate's parts.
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
