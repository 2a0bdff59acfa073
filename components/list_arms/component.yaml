# PIPELINE DEFINITION
# Name: list-arms
# Description: Lists the arms that screening left something to train on: ladder, and the config's controls.
# Inputs:
#    run: system.Artifact
# Outputs:
#    Output: list
components:
  comp-list-arms:
    executorLabel: exec-list-arms
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
deploymentSpec:
  executors:
    exec-list-arms:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - list_arms
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef list_arms(run: Input[Artifact]) -> List[str]:\n    \"\"\"Lists\
          \ the arms that screening left something to train on: ladder, and the config's\
          \ controls.\n\n    Args:\n        run: From plan.\n\n    Returns:\n    \
          \    The arms' names, to loop over. There may be none.\n    \"\"\"\n   \
          \ from ladder.kubeflow import tasks\n\n    return tasks.list_arms(run)\n\
          \n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: list-arms
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: list-arms
    tasks:
      list-arms:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-list-arms
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
        taskInfo:
          name: list-arms
  inputDefinitions:
    artifacts:
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
  outputDefinitions:
    parameters:
      Output:
        parameterType: LIST
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
