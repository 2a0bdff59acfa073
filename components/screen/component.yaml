# PIPELINE DEFINITION
# Name: screen
# Description: Joins the trees of all shards, and gives each variant a status: kept, or why not.
# Inputs:
#    parts: system.Dataset
#    run: system.Artifact
# Outputs:
#    Output: list
#    variants: system.Dataset
components:
  comp-screen:
    executorLabel: exec-screen
    inputDefinitions:
      artifacts:
        parts:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: From generate, by dsl.Collected.
          isArtifactList: true
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
    outputDefinitions:
      artifacts:
        variants:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: LIST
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
          \ *\n\ndef screen(run: Input[Artifact], parts: Input[List[Dataset]], variants:\
          \ Output[Dataset]) -> List[str]:\n    \"\"\"Joins the trees of all shards,\
          \ and gives each variant a status: kept, or why not.\n\n    Args:\n    \
          \    run: From plan.\n        parts: From generate, by dsl.Collected.\n\
          \        variants: The kept roots and variants. The run's screened.jsonl\
          \ has the others too.\n\n    Returns:\n        The arms to train, to loop\
          \ over: ladder, and the config's controls.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    return tasks.screen(run, parts, variants=variants)\n\
          \n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: screen
root:
  dag:
    outputs:
      artifacts:
        variants:
          artifactSelectors:
          - outputArtifactKey: variants
            producerSubtask: screen
      parameters:
        Output:
          valueFromParameter:
            outputParameterKey: Output
            producerSubtask: screen
    tasks:
      screen:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-screen
        inputs:
          artifacts:
            parts:
              componentInputArtifact: parts
            run:
              componentInputArtifact: run
        taskInfo:
          name: screen
  inputDefinitions:
    artifacts:
      parts:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
        description: From generate, by dsl.Collected.
        isArtifactList: true
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
  outputDefinitions:
    artifacts:
      variants:
        artifactType:
          schemaTitle: system.Dataset
          schemaVersion: 0.0.1
    parameters:
      Output:
        parameterType: LIST
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
