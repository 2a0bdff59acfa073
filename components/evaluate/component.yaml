# PIPELINE DEFINITION
# Name: evaluate
# Description: Scores one arm on the test problems.
# Inputs:
#    arm: str [Default: '']
#    run: system.Artifact
# Outputs:
#    attempts: system.Dataset
#    metrics: system.Metrics
components:
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
      parameters:
        arm:
          defaultValue: ''
          description: base, or an arm that has been trained. Empty scores base and
            all that the run has trained.
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        attempts:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-evaluate:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate(\n    run: Input[Artifact], attempts: Output[Dataset],\
          \ metrics: Output[Metrics], arm: str = \"\"\n) -> None:\n    \"\"\"Scores\
          \ one arm on the test problems.\n\n    Args:\n        run: From plan.\n\
          \        attempts: The final attempt at each problem, with its verdict.\n\
          \        metrics: Accuracy with its interval, the counts, and pass@k.\n\
          \        arm: base, or an arm that has been trained. Empty scores base and\
          \ all that the run has trained.\n    \"\"\"\n    from ladder.kubeflow import\
          \ tasks\n\n    tasks.evaluate(run, arm, attempts=attempts, metrics=metrics)\n\
          \n"
        image: localhost/ladder-gpu:0.2.0
pipelineInfo:
  name: evaluate
root:
  dag:
    outputs:
      artifacts:
        attempts:
          artifactSelectors:
          - outputArtifactKey: attempts
            producerSubtask: evaluate
        metrics:
          artifactSelectors:
          - outputArtifactKey: metrics
            producerSubtask: evaluate
    tasks:
      evaluate:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-evaluate
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
          parameters:
            arm:
              componentInputParameter: arm
        taskInfo:
          name: evaluate
  inputDefinitions:
    artifacts:
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
    parameters:
      arm:
        defaultValue: ''
        description: base, or an arm that has been trained. Empty scores base and
          all that the run has trained.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    artifacts:
      attempts:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
      metrics:
        artifactType:
          schemaTitle: system.Metrics
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
