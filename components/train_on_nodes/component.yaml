# PIPELINE DEFINITION
# Name: train-on-nodes
# Description: Has a Job train one arm on train.nodes pods, and follows it. It needs no GPU itself.
# Inputs:
#    arm: str [Default: 'ladder']
#    run: system.Artifact
# Outputs:
#    model: system.Model
components:
  comp-train-on-nodes:
    executorLabel: exec-train-on-nodes
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
      parameters:
        arm:
          defaultValue: ladder
          description: One of those from list-arms.
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
deploymentSpec:
  executors:
    exec-train-on-nodes:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train_on_nodes
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train_on_nodes(run: Input[Artifact], model: Output[Model], arm:\
          \ str = \"ladder\") -> None:\n    \"\"\"Has a Job train one arm on train.nodes\
          \ pods, and follows it. It needs no GPU itself.\n\n    Args:\n        run:\
          \ From plan.\n        model: Holds the weights' URI, not the weights.\n\
          \        arm: One of those from list-arms.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    tasks.train(run, arm, model=model)\n\n"
        image: localhost/ladder-cpu:0.2.0
pipelineInfo:
  name: train-on-nodes
root:
  dag:
    outputs:
      artifacts:
        model:
          artifactSelectors:
          - outputArtifactKey: model
            producerSubtask: train-on-nodes
    tasks:
      train-on-nodes:
        cachingOptions:
          enableCache: true
        componentRef:
          name: comp-train-on-nodes
        inputs:
          artifacts:
            run:
              componentInputArtifact: run
          parameters:
            arm:
              componentInputParameter: arm
        taskInfo:
          name: train-on-nodes
  inputDefinitions:
    artifacts:
      run:
        artifactType:
          schemaTitle: system.Artifact
          schemaVersion: 0.0.1
        description: From plan.
    parameters:
      arm:
        defaultValue: ladder
        description: One of those from list-arms.
        isOptional: true
        parameterType: STRING
  outputDefinitions:
    artifacts:
      model:
        artifactType:
          schemaTitle: system.Model
          schemaVersion: 0.0.1
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
