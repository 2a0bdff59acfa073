# PIPELINE DEFINITION
# Name: count
# Description: Counts a list, for a dsl.If around its loop. KFP's UI shows an empty loop as running for ever.
# Inputs:
#    items: list
# Outputs:
#    Output: int
components:
  comp-count:
    executorLabel: exec-count
    inputDefinitions:
      parameters:
        items:
          description: From list-arms or list-unsolved.
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: NUMBER_INTEGER
deploymentSpec:
  executors:
    exec-count:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - count
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef count(items: list) -> int:  # type: ignore[type-arg]\n    \"\"\
          \"Counts a list, for a dsl.If around its loop. KFP's UI shows an empty loop\
          \ as running for ever.\n\n    Args:\n        items: From list-arms or list-unsolved.\n\
          \n    Returns:\n        How many there are.\n    \"\"\"\n    return len(items)\n\
          \n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: count
root:
  dag:
    outputs:
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: count
    tasks:
      count:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-count
        inputs:
          parameters:
            items:
              componentInputParameter: items
        taskInfo:
          name: count
  inputDefinitions:
    parameters:
      items:
        description: From list-arms or list-unsolved.
        parameterType: LIST
  outputDefinitions:
    parameters:
      Output:
        parameterType: NUMBER_INTEGER
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
