# PIPELINE DEFINITION
# Name: ladder
# Description: Trains a model on its own easier variants of the roots, scores it, and registers it.
#              
#              - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, mit-bee, single-gpu, smoke, or a config's or a run's s3:// URI.
#              - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty keeps the preset's.
#              - `train_data`: The roots: an s3:// file or pattern, or a shipped set. Empty keeps the preset's.
#              - `test_data`: The test problems: an s3:// file or pattern, or a shipped set. Empty keeps the preset's.
#              - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100 ttrl.enabled=true
#              - `shards`: The pods that write variants, and then those that screen them.
#              - `register_as`: The model's name in MLflow's registry. Empty keeps the config's, or registers nothing.
#              - `out`: The run's s3:// folder. Empty makes a new one; that of an earlier run resumes it.
#              - `from`: An earlier run's s3:// folder, whose variants and model are copied where they stay valid.
#              - `redo`: With an earlier run as `out`, make again what the settings invalidate. The old is kept.
# Inputs:
#    from: str [Default: '']
#    model: str [Default: '']
#    out: str [Default: '']
#    overrides: str [Default: '']
#    preset: str [Default: 'demo']
#    redo: bool [Default: False]
#    register_as: str [Default: '']
#    shards: int [Default: 2.0]
#    test_data: str [Default: '']
#    train_data: str [Default: '']
components:
  comp-condition-1:
    dag:
      tasks:
        for-loop-2:
          componentRef:
            name: comp-for-loop-2-2
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              pipelinechannel--count-Output:
                componentInputParameter: pipelinechannel--count-Output
              pipelinechannel--list-unsolved-Output:
                componentInputParameter: pipelinechannel--list-unsolved-Output
          iteratorPolicy:
            parallelismLimit: 4
          parameterIterator:
            itemInput: pipelinechannel--list-unsolved-Output-loop-item
            items:
              inputParameter: pipelinechannel--list-unsolved-Output
          taskInfo:
            name: for-loop-2
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-unsolved-Output:
          parameterType: LIST
  comp-condition-1-2:
    dag:
      tasks:
        for-loop-2:
          componentRef:
            name: comp-for-loop-2-3
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              pipelinechannel--count-Output:
                componentInputParameter: pipelinechannel--count-Output
              pipelinechannel--list-arms-Output:
                componentInputParameter: pipelinechannel--list-arms-Output
              pipelinechannel--nodes:
                componentInputParameter: pipelinechannel--nodes
          iteratorPolicy:
            parallelismLimit: 4
          parameterIterator:
            itemInput: pipelinechannel--list-arms-Output-loop-item
            items:
              inputParameter: pipelinechannel--list-arms-Output
          taskInfo:
            name: for-loop-2
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-arms-Output:
          parameterType: LIST
        pipelinechannel--nodes:
          parameterType: NUMBER_INTEGER
  comp-condition-4:
    dag:
      tasks:
        evaluate:
          cachingOptions: {}
          componentRef:
            name: comp-evaluate-2
          dependentTasks:
          - train
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              arm:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: evaluate
        train:
          cachingOptions: {}
          componentRef:
            name: comp-train
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              arm:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: train
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-arms-Output-loop-item:
          parameterType: STRING
        pipelinechannel--nodes:
          parameterType: NUMBER_INTEGER
  comp-condition-5:
    dag:
      tasks:
        evaluate-after-nodes:
          cachingOptions: {}
          componentRef:
            name: comp-evaluate-after-nodes
          dependentTasks:
          - train-on-nodes
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              arm:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: evaluate-after-nodes
        train-on-nodes:
          cachingOptions: {}
          componentRef:
            name: comp-train-on-nodes
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              arm:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: train-on-nodes
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-arms-Output-loop-item:
          parameterType: STRING
        pipelinechannel--nodes:
          parameterType: NUMBER_INTEGER
  comp-condition-branches-3:
    dag:
      tasks:
        condition-4:
          componentRef:
            name: comp-condition-4
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              pipelinechannel--count-Output:
                componentInputParameter: pipelinechannel--count-Output
              pipelinechannel--list-arms-Output-loop-item:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
              pipelinechannel--nodes:
                componentInputParameter: pipelinechannel--nodes
          taskInfo:
            name: condition-4
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--nodes']) == 1
        condition-5:
          componentRef:
            name: comp-condition-5
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              pipelinechannel--count-Output:
                componentInputParameter: pipelinechannel--count-Output
              pipelinechannel--list-arms-Output-loop-item:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
              pipelinechannel--nodes:
                componentInputParameter: pipelinechannel--nodes
          taskInfo:
            name: condition-5
          triggerPolicy:
            condition: '!(int(inputs.parameter_values[''pipelinechannel--nodes''])
              == 1)'
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-arms-Output-loop-item:
          parameterType: STRING
        pipelinechannel--nodes:
          parameterType: NUMBER_INTEGER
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
  comp-count-2:
    executorLabel: exec-count-2
    inputDefinitions:
      parameters:
        items:
          description: From list-arms or list-unsolved.
          parameterType: LIST
    outputDefinitions:
      parameters:
        Output:
          parameterType: NUMBER_INTEGER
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
  comp-evaluate-2:
    executorLabel: exec-evaluate-2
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
  comp-evaluate-after-nodes:
    executorLabel: exec-evaluate-after-nodes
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
  comp-for-loop-1:
    dag:
      outputs:
        artifacts:
          pipelinechannel--generate-part:
            artifactSelectors:
            - outputArtifactKey: part
              producerSubtask: generate
      tasks:
        generate:
          cachingOptions: {}
          componentRef:
            name: comp-generate
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--plan-run
            parameters:
              shard:
                componentInputParameter: pipelinechannel--plan-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: generate
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-Output:
          parameterType: LIST
        pipelinechannel--plan-Output-loop-item:
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        pipelinechannel--generate-part:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-for-loop-2:
    dag:
      outputs:
        artifacts:
          pipelinechannel--screen-part:
            artifactSelectors:
            - outputArtifactKey: part
              producerSubtask: screen
      tasks:
        screen:
          cachingOptions: {}
          componentRef:
            name: comp-screen
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--plan-run
              variants:
                componentInputArtifact: pipelinechannel--merge-variants
            parameters:
              shard:
                componentInputParameter: pipelinechannel--plan-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: screen
    inputDefinitions:
      artifacts:
        pipelinechannel--merge-variants:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-Output:
          parameterType: LIST
        pipelinechannel--plan-Output-loop-item:
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        pipelinechannel--screen-part:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-for-loop-2-2:
    dag:
      tasks:
        ttrl:
          cachingOptions: {}
          componentRef:
            name: comp-ttrl
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              position:
                componentInputParameter: pipelinechannel--list-unsolved-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: ttrl
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-unsolved-Output:
          parameterType: LIST
        pipelinechannel--list-unsolved-Output-loop-item:
          parameterType: NUMBER_INTEGER
  comp-for-loop-2-3:
    dag:
      tasks:
        condition-branches-3:
          componentRef:
            name: comp-condition-branches-3
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: pipelinechannel--run
            parameters:
              pipelinechannel--count-Output:
                componentInputParameter: pipelinechannel--count-Output
              pipelinechannel--list-arms-Output-loop-item:
                componentInputParameter: pipelinechannel--list-arms-Output-loop-item
              pipelinechannel--nodes:
                componentInputParameter: pipelinechannel--nodes
          taskInfo:
            name: condition-branches-3
    inputDefinitions:
      artifacts:
        pipelinechannel--run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--count-Output:
          parameterType: NUMBER_INTEGER
        pipelinechannel--list-arms-Output:
          parameterType: LIST
        pipelinechannel--list-arms-Output-loop-item:
          parameterType: STRING
        pipelinechannel--nodes:
          parameterType: NUMBER_INTEGER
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
  comp-merge-2:
    executorLabel: exec-merge-2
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
  comp-plan:
    executorLabel: exec-plan
    inputDefinitions:
      parameters:
        defaults:
          defaultValue: ''
          description: Overrides that the fields and `overrides` can change again.
          isOptional: true
          parameterType: STRING
        from_run:
          defaultValue: ''
          description: The pipelines' field `from`.
          isOptional: true
          parameterType: STRING
        kfp_run:
          description: 'The run''s id: give dsl.PIPELINE_JOB_ID_PLACEHOLDER.'
          parameterType: STRING
        model:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        name:
          description: 'The run''s name: give dsl.PIPELINE_JOB_NAME_PLACEHOLDER.'
          parameterType: STRING
        out:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        overrides:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        preset:
          defaultValue: demo
          description: As in the pipelines, like the six fields after it.
          isOptional: true
          parameterType: STRING
        redo:
          defaultValue: false
          description: As in the pipelines.
          isOptional: true
          parameterType: BOOLEAN
        register_as:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        shards:
          defaultValue: 1.0
          description: The most pods that write and screen variants.
          isOptional: true
          parameterType: NUMBER_INTEGER
        stages:
          description: The stages that follow, in order and with spaces between. The
            last closes the MLflow run.
          parameterType: STRING
        test_data:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        train_data:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
    outputDefinitions:
      artifacts:
        links:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: LIST
        nodes:
          parameterType: NUMBER_INTEGER
  comp-register:
    executorLabel: exec-register
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
    outputDefinitions:
      artifacts:
        model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
  comp-report:
    executorLabel: exec-report
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
        page:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        summary:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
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
  comp-train:
    executorLabel: exec-train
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
  comp-train-arms:
    dag:
      tasks:
        condition-1:
          componentRef:
            name: comp-condition-1-2
          dependentTasks:
          - count
          - list-arms
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: run
            parameters:
              pipelinechannel--count-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: count
              pipelinechannel--list-arms-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: list-arms
              pipelinechannel--nodes:
                componentInputParameter: nodes
          taskInfo:
            name: condition-1
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--count-Output'])
              > 0
        count:
          cachingOptions: {}
          componentRef:
            name: comp-count-2
          dependentTasks:
          - list-arms
          inputs:
            parameters:
              items:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: list-arms
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: count
        list-arms:
          cachingOptions: {}
          componentRef:
            name: comp-list-arms
          inputs:
            artifacts:
              run:
                componentInputArtifact: run
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: list-arms
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        nodes:
          parameterType: NUMBER_INTEGER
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
  comp-ttrl-on-unsolved:
    dag:
      tasks:
        condition-1:
          componentRef:
            name: comp-condition-1
          dependentTasks:
          - count
          - list-unsolved
          inputs:
            artifacts:
              pipelinechannel--run:
                componentInputArtifact: run
            parameters:
              pipelinechannel--count-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: count
              pipelinechannel--list-unsolved-Output:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: list-unsolved
          taskInfo:
            name: condition-1
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--count-Output'])
              > 0
        count:
          cachingOptions: {}
          componentRef:
            name: comp-count
          dependentTasks:
          - list-unsolved
          inputs:
            parameters:
              items:
                taskOutputParameter:
                  outputParameterKey: Output
                  producerTask: list-unsolved
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: count
        list-unsolved:
          cachingOptions: {}
          componentRef:
            name: comp-list-unsolved
          inputs:
            artifacts:
              run:
                componentInputArtifact: run
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: list-unsolved
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        unused:
          parameterType: BOOLEAN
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-count-2:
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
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
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuRequest: 4.0
          memoryLimit: 68.719476736
          memoryRequest: 17.179869184
          resourceCpuRequest: '4'
          resourceMemoryLimit: 64Gi
          resourceMemoryRequest: 16Gi
    exec-evaluate-2:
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
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuRequest: 4.0
          memoryLimit: 68.719476736
          memoryRequest: 17.179869184
          resourceCpuRequest: '4'
          resourceMemoryLimit: 64Gi
          resourceMemoryRequest: 16Gi
    exec-evaluate-after-nodes:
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
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuRequest: 4.0
          memoryLimit: 68.719476736
          memoryRequest: 17.179869184
          resourceCpuRequest: '4'
          resourceMemoryLimit: 64Gi
          resourceMemoryRequest: 16Gi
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
          \ -> None:\n    \"\"\"Writes a tree of variants under each root of one shard.\n\
          \n    Args:\n        run: From plan.\n        shard: One of plan's numbers.\n\
          \        part: The trees, for merge.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    tasks.generate(run, shard, part=part)\n\n"
        image: localhost/ladder-gpu:0.2.0
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuRequest: 4.0
          memoryLimit: 68.719476736
          memoryRequest: 17.179869184
          resourceCpuRequest: '4'
          resourceMemoryLimit: 64Gi
          resourceMemoryRequest: 16Gi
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-merge-2:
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-plan:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - plan
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef plan(\n    stages: str,\n    name: str,\n    kfp_run: str,\n\
          \    run: Output[Artifact],\n    links: Output[Markdown],\n    nodes: OutputPath(int),\
          \  # type: ignore[valid-type]\n    preset: str = \"demo\",\n    model: str\
          \ = \"\",\n    train_data: str = \"\",\n    test_data: str = \"\",\n   \
          \ overrides: str = \"\",\n    out: str = \"\",\n    register_as: str = \"\
          \",\n    defaults: str = \"\",\n    shards: int = 1,\n    from_run: str\
          \ = \"\",\n    redo: bool = False,\n) -> List[int]:\n    \"\"\"Checks the\
          \ config, the data, the model, S3 and MLflow before any GPU is taken, and\
          \ starts the run.\n\n    Args:\n        stages: The stages that follow,\
          \ in order and with spaces between. The last closes the MLflow run.\n  \
          \      name: The run's name: give dsl.PIPELINE_JOB_NAME_PLACEHOLDER.\n \
          \       kfp_run: The run's id: give dsl.PIPELINE_JOB_ID_PLACEHOLDER.\n \
          \       run: Says where the run's folder and its MLflow run are. Every other\
          \ component takes it.\n        links: A link to the run in MLflow.\n   \
          \     nodes: The config's train.nodes. Above 1, use train-on-nodes in place\
          \ of train.\n        preset: As in the pipelines, like the six fields after\
          \ it.\n        defaults: Overrides that the fields and `overrides` can change\
          \ again.\n        shards: The most pods that write and screen variants.\n\
          \        from_run: The pipelines' field `from`.\n        redo: As in the\
          \ pipelines.\n\n    Returns:\n        The shards' numbers, to loop over.\n\
          \    \"\"\"\n    from ladder.kubeflow import tasks\n    from ladder.kubeflow.form\
          \ import Form\n\n    form = Form(preset, model, train_data, test_data, overrides,\
          \ out, register_as, defaults, from_run, redo)\n    return tasks.plan(\n\
          \        form,\n        stages=stages.split(),\n        shards=shards,\n\
          \        name=name,\n        kfp_run=kfp_run,\n        run=run,\n      \
          \  links=links,\n        nodes=nodes,\n    )\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-register:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - register
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef register(run: Input[Artifact], model: Output[Model]) -> None:\n\
          \    \"\"\"Registers a named model in MLflow, as the champion if it beats\
          \ its base and the current one.\n\n    Args:\n        run: From plan.\n\
          \        model: Holds the models:/ URI, which is empty if nothing was registered.\n\
          \    \"\"\"\n    from ladder.kubeflow import tasks\n\n    tasks.register(run,\
          \ model=model)\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 51.539607552
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 48Gi
          resourceMemoryRequest: 2Gi
    exec-report:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - report
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef report(\n    run: Input[Artifact], page: Output[HTML], summary:\
          \ Output[Artifact], metrics: Output[Metrics]\n) -> None:\n    \"\"\"Compares\
          \ the arms, writes the report, and sends the results to MLflow.\n\n    Args:\n\
          \        run: From plan.\n        page: report.html.\n        summary: summary.json.\n\
          \        metrics: Each arm's accuracy.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    tasks.report(run, page=page, summary=summary, metrics=metrics)\n\
          \n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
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
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-train:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - train
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef train(run: Input[Artifact], model: Output[Model], arm: str =\
          \ \"ladder\") -> None:\n    \"\"\"Trains one arm with GRPO, from its newest\
          \ complete checkpoint in S3.\n\n    Args:\n        run: From plan.\n   \
          \     model: Holds the weights' URI, not the weights.\n        arm: One\
          \ of those from list-arms.\n    \"\"\"\n    from ladder.kubeflow import\
          \ tasks\n\n    tasks.train(run, arm, model=model)\n\n"
        image: localhost/ladder-gpu:0.2.0
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuRequest: 4.0
          memoryLimit: 137.438953472
          memoryRequest: 34.359738368
          resourceCpuRequest: '4'
          resourceMemoryLimit: 128Gi
          resourceMemoryRequest: 32Gi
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
        resources:
          cpuRequest: 0.1
          memoryLimit: 2.147483648
          memoryRequest: 0.536870912
          resourceCpuRequest: 100m
          resourceMemoryLimit: 2Gi
          resourceMemoryRequest: 512Mi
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
        resources:
          accelerator:
            count: '1'
            resourceCount: '1'
            resourceType: nvidia.com/gpu
            type: nvidia.com/gpu
          cpuRequest: 4.0
          memoryLimit: 137.438953472
          memoryRequest: 34.359738368
          resourceCpuRequest: '4'
          resourceMemoryLimit: 128Gi
          resourceMemoryRequest: 32Gi
pipelineInfo:
  description: 'Trains a model on its own easier variants of the roots, scores it,
    and registers it.


    - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, mit-bee, single-gpu,
    smoke, or a config''s or a run''s s3:// URI.

    - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty
    keeps the preset''s.

    - `train_data`: The roots: an s3:// file or pattern, or a shipped set. Empty keeps
    the preset''s.

    - `test_data`: The test problems: an s3:// file or pattern, or a shipped set.
    Empty keeps the preset''s.

    - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100
    ttrl.enabled=true

    - `shards`: The pods that write variants, and then those that screen them.

    - `register_as`: The model''s name in MLflow''s registry. Empty keeps the config''s,
    or registers nothing.

    - `out`: The run''s s3:// folder. Empty makes a new one; that of an earlier run
    resumes it.

    - `from`: An earlier run''s s3:// folder, whose variants and model are copied
    where they stay valid.

    - `redo`: With an earlier run as `out`, make again what the settings invalidate.
    The old is kept.'
  name: ladder
root:
  dag:
    tasks:
      evaluate:
        cachingOptions: {}
        componentRef:
          name: comp-evaluate
        dependentTasks:
        - plan
        inputs:
          artifacts:
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            arm:
              runtimeValue:
                constant: base
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: evaluate
      for-loop-1:
        componentRef:
          name: comp-for-loop-1
        dependentTasks:
        - plan
        inputs:
          artifacts:
            pipelinechannel--plan-run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            pipelinechannel--plan-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: plan
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--plan-Output-loop-item
          items:
            inputParameter: pipelinechannel--plan-Output
        taskInfo:
          name: for-loop-1
      for-loop-2:
        componentRef:
          name: comp-for-loop-2
        dependentTasks:
        - merge
        - plan
        inputs:
          artifacts:
            pipelinechannel--merge-variants:
              taskOutputArtifact:
                outputArtifactKey: variants
                producerTask: merge
            pipelinechannel--plan-run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            pipelinechannel--plan-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: plan
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--plan-Output-loop-item
          items:
            inputParameter: pipelinechannel--plan-Output
        taskInfo:
          name: for-loop-2
      merge:
        cachingOptions: {}
        componentRef:
          name: comp-merge
        dependentTasks:
        - for-loop-1
        - plan
        inputs:
          artifacts:
            parts:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--generate-part
                producerTask: for-loop-1
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            stage:
              runtimeValue:
                constant: generate
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: merge
      merge-2:
        cachingOptions: {}
        componentRef:
          name: comp-merge-2
        dependentTasks:
        - for-loop-2
        - plan
        inputs:
          artifacts:
            parts:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--screen-part
                producerTask: for-loop-2
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            stage:
              runtimeValue:
                constant: screen
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: merge-2
      plan:
        cachingOptions: {}
        componentRef:
          name: comp-plan
        inputs:
          parameters:
            from_run:
              componentInputParameter: from
            kfp_run:
              runtimeValue:
                constant: '{{$.pipeline_job_uuid}}'
            model:
              componentInputParameter: model
            name:
              runtimeValue:
                constant: '{{$.pipeline_job_name}}'
            out:
              componentInputParameter: out
            overrides:
              componentInputParameter: overrides
            preset:
              componentInputParameter: preset
            redo:
              componentInputParameter: redo
            register_as:
              componentInputParameter: register_as
            shards:
              componentInputParameter: shards
            stages:
              runtimeValue:
                constant: generate screen train evaluate ttrl report register
            test_data:
              componentInputParameter: test_data
            train_data:
              componentInputParameter: train_data
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 1
        taskInfo:
          name: plan
      register:
        cachingOptions: {}
        componentRef:
          name: comp-register
        dependentTasks:
        - plan
        - report
        inputs:
          artifacts:
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: register
      report:
        cachingOptions: {}
        componentRef:
          name: comp-report
        dependentTasks:
        - plan
        - ttrl-on-unsolved
        inputs:
          artifacts:
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: report
      train-arms:
        cachingOptions: {}
        componentRef:
          name: comp-train-arms
        dependentTasks:
        - merge-2
        - plan
        inputs:
          artifacts:
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            nodes:
              taskOutputParameter:
                outputParameterKey: nodes
                producerTask: plan
        taskInfo:
          name: train-arms
      ttrl-on-unsolved:
        cachingOptions: {}
        componentRef:
          name: comp-ttrl-on-unsolved
        dependentTasks:
        - evaluate
        - plan
        - train-arms
        inputs:
          artifacts:
            run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            unused:
              runtimeValue:
                constant: true
        taskInfo:
          name: ttrl-on-unsolved
  inputDefinitions:
    parameters:
      from:
        defaultValue: ''
        description: An earlier run's s3:// folder, whose variants and model are copied
          where they stay valid.
        isOptional: true
        parameterType: STRING
      model:
        defaultValue: ''
        description: A name on the Hugging Face hub, or an s3:// or models:/ URI.
          Empty keeps the preset's.
        isOptional: true
        parameterType: STRING
      out:
        defaultValue: ''
        description: The run's s3:// folder. Empty makes a new one; that of an earlier
          run resumes it.
        isOptional: true
        parameterType: STRING
      overrides:
        defaultValue: ''
        description: 'Config keys, with spaces between them, such as: seed=1 train.steps=100
          ttrl.enabled=true'
        isOptional: true
        parameterType: STRING
      preset:
        defaultValue: demo
        description: calculus, countdown, demo-ttrl, demo, llama-3b, mit-bee, single-gpu,
          smoke, or a config's or a run's s3:// URI.
        isOptional: true
        parameterType: STRING
      redo:
        defaultValue: false
        description: With an earlier run as `out`, make again what the settings invalidate.
          The old is kept.
        isOptional: true
        parameterType: BOOLEAN
      register_as:
        defaultValue: ''
        description: The model's name in MLflow's registry. Empty keeps the config's,
          or registers nothing.
        isOptional: true
        parameterType: STRING
      shards:
        defaultValue: 2.0
        description: The pods that write variants, and then those that screen them.
        isOptional: true
        parameterType: NUMBER_INTEGER
      test_data:
        defaultValue: ''
        description: 'The test problems: an s3:// file or pattern, or a shipped set.
          Empty keeps the preset''s.'
        isOptional: true
        parameterType: STRING
      train_data:
        defaultValue: ''
        description: 'The roots: an s3:// file or pattern, or a shipped set. Empty
          keeps the preset''s.'
        isOptional: true
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
        exec-count:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-count-2:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-evaluate:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 16Gi
            volumeName: shm
          podMetadata:
            labels:
              ladder/role: sampling
          pvcMount:
          - constant: ladder-cache
            mountPath: /cache
            pvcNameParameter:
              runtimeValue:
                constant: ladder-cache
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-evaluate-2:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 16Gi
            volumeName: shm
          podMetadata:
            labels:
              ladder/role: sampling
          pvcMount:
          - constant: ladder-cache
            mountPath: /cache
            pvcNameParameter:
              runtimeValue:
                constant: ladder-cache
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-evaluate-after-nodes:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 16Gi
            volumeName: shm
          podMetadata:
            labels:
              ladder/role: sampling
          pvcMount:
          - constant: ladder-cache
            mountPath: /cache
            pvcNameParameter:
              runtimeValue:
                constant: ladder-cache
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-generate:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 16Gi
            volumeName: shm
          podMetadata:
            labels:
              ladder/role: sampling
          pvcMount:
          - constant: ladder-cache
            mountPath: /cache
            pvcNameParameter:
              runtimeValue:
                constant: ladder-cache
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-list-arms:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-list-unsolved:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-merge:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-merge-2:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-plan:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-register:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: registering
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-report:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-screen:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: cpu
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-train:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 16Gi
            volumeName: shm
          podMetadata:
            labels:
              ladder/role: training
          pvcMount:
          - constant: ladder-cache
            mountPath: /cache
            pvcNameParameter:
              runtimeValue:
                constant: ladder-cache
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
        exec-train-on-nodes:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          podMetadata:
            labels:
              ladder/role: following
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
        exec-ttrl:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: MLFLOW_TRACKING_URI
            optional: false
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: AWS_ENDPOINT_URL
              envVar: LADDER_S3_ENDPOINT
            optional: true
          emptyDirMounts:
          - medium: Memory
            mountPath: /dev/shm
            sizeLimit: 16Gi
            volumeName: shm
          podMetadata:
            labels:
              ladder/role: training
          pvcMount:
          - constant: ladder-cache
            mountPath: /cache
            pvcNameParameter:
              runtimeValue:
                constant: ladder-cache
          secretAsEnv:
          - keyToEnv:
            - envVar: LADDER_S3_ACCESS_KEY_ID
              secretKey: AWS_ACCESS_KEY_ID
            - envVar: LADDER_S3_SECRET_ACCESS_KEY
              secretKey: AWS_SECRET_ACCESS_KEY
            optional: true
            secretName: ladder-s3
            secretNameParameter:
              runtimeValue:
                constant: ladder-s3
          - keyToEnv:
            - envVar: MLFLOW_TRACKING_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: MLFLOW_TRACKING_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: MLFLOW_TRACKING_TOKEN
              secretKey: MLFLOW_TRACKING_TOKEN
            optional: true
            secretName: ladder-mlflow
            secretNameParameter:
              runtimeValue:
                constant: ladder-mlflow
          - keyToEnv:
            - envVar: HF_TOKEN
              secretKey: HF_TOKEN
            optional: true
            secretName: ladder-huggingface
            secretNameParameter:
              runtimeValue:
                constant: ladder-huggingface
          securityContext:
            runAsGroup: '10001'
            runAsNonRoot: true
            runAsUser: '10001'
          tolerations:
          - effect: NoSchedule
            key: nvidia.com/gpu
            operator: Exists
