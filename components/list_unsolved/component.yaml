# PIPELINE DEFINITION
# Name: list-unsolved
# Description: Lists the test problems that are left for test-time RL, as judged by the verifier alone.
# Inputs:
#    run: system.Artifact
# Outputs:
#    Output: list
components:
  comp-list-unsolved:
    executorLabel: exec-list-unsolved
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
    exec-list-unsolved:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - list_unsolved
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef list_unsolved(run: Input[Artifact]) -> List[int]:\n    \"\"\"\
          Lists the test problems that are left for test-time RL, as judged by the\
          \ verifier alone.\n\n    Args:\n        run: From plan.\n\n    Returns:\n\
          \        Positions in the test set, to loop over. There are none unless\
          \ ttrl.enabled is set.\n    \"\"\"\n    from ladder.kubeflow import tasks\n\
          \n    return tasks.list_unsolved(run)\n\n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: list-unsolved
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: list-unsolved
    tasks:
      list-unsolved:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-list-unsolved
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
        taskInfo:
          name: list-unsolved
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
