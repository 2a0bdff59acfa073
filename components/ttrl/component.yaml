# PIPELINE DEFINITION
# Name: ttrl
# Description: Tries to solve one problem by test-time RL, and by best-of-n for as many tokens.
# Inputs:
#    position: int
#    run: system.Artifact
# Outputs:
#    metrics: system.Metrics
components:
  comp-ttrl:
    executorLabel: exec-ttrl
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
      parameters:
        position:
          description: One of those from list-unsolved.
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-ttrl:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - ttrl
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef ttrl(run: Input[Artifact], position: int, metrics: Output[Metrics])\
          \ -> None:\n    \"\"\"Tries to solve one problem by test-time RL, and by\
          \ best-of-n for as many tokens.\n\n    Args:\n        run: From plan.\n\
          \        position: One of those from list-unsolved.\n        metrics: Whether\
          \ each solved it, and at what cost.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    tasks.ttrl(run, position, metrics=metrics)\n\n"
        image: localhost/ladder-gpu:0.2.0
pipelineInfo:
  name: ttrl
root:
  dag:
    outputs:
      artifacts:
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: ttrl
    tasks:
      ttrl:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-ttrl
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
          parameters:
            position:
              componentInputParameter: position
        taskInfo:
          name: ttrl
  inputDefinitions:
    artifacts:
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
    parameters:
      position:
        description: One of those from list-unsolved.
        parameterType: NUMBER_INTEGER
  outputDefinitions:
    artifacts:
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
