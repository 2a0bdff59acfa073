# PIPELINE DEFINITION
# Name: ladder-ablation
# Description: Compares base pass@k, RL on the hard problems alone, LADDER, and each of controls.variants=[N,M].
#              
#              - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee, single-gpu, smoke, or a config's or a run's s3:// URI.
#              - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty keeps the preset's.
#              - `train_data`: The hard problems to learn from, called roots: an s3:// file or pattern, or a shipped set. A file has a column `problem`, or one problem a line. Empty keeps the preset's.
#              - `test_data`: The problems to score on, which training never sees: an s3:// file or pattern, or a shipped set. A file has a column `problem`, and may have `answer`. Empty keeps the preset's.
#              - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100 ttrl.enabled=true
#              - `shards`: The most pods that write variants.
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
#    shards: int [Default: 2.0]
#    test_data: str [Default: '']
#    train_data: str [Default: '']
components:
  comp-condition-4:
    dag:
      tasks:
        report:
          cachingOptions: {}
          componentRef:
            name: comp-report
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--plan-run
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: report
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-trained-workers:
          parameterType: NUMBER_INTEGER
  comp-condition-5:
    dag:
      tasks:
        report-2:
          cachingOptions: {}
          componentRef:
            name: comp-report-2
          dependentTasks:
          - ttrl-workers
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--plan-run
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: report-after-ttrl
        ttrl-workers:
          componentRef:
            name: comp-ttrl-workers
          inputs:
            artifacts:
              pipelinechannel--evaluate-trained-unsolved:
                componentInputArtifact: pipelinechannel--evaluate-trained-unsolved
              pipelinechannel--plan-run:
                componentInputArtifact: pipelinechannel--plan-run
            parameters:
              pipelinechannel--evaluate-trained-Output:
                componentInputParameter: pipelinechannel--evaluate-trained-Output
              pipelinechannel--evaluate-trained-workers:
                componentInputParameter: pipelinechannel--evaluate-trained-workers
          iteratorPolicy:
            parallelismLimit: 4
          parameterIterator:
            itemInput: pipelinechannel--evaluate-trained-Output-loop-item
            items:
              inputParameter: pipelinechannel--evaluate-trained-Output
          taskInfo:
            name: ttrl-workers
    inputDefinitions:
      artifacts:
        pipelinechannel--evaluate-trained-unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-trained-Output:
          parameterType: LIST
        pipelinechannel--evaluate-trained-workers:
          parameterType: NUMBER_INTEGER
  comp-condition-branches-3:
    dag:
      tasks:
        condition-4:
          componentRef:
            name: comp-condition-4
          inputs:
            artifacts:
              pipelinechannel--plan-run:
                componentInputArtifact: pipelinechannel--plan-run
            parameters:
              pipelinechannel--evaluate-trained-workers:
                componentInputParameter: pipelinechannel--evaluate-trained-workers
          taskInfo:
            name: without-test-time-rl
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--evaluate-trained-workers'])
              == 0
        condition-5:
          componentRef:
            name: comp-condition-5
          inputs:
            artifacts:
              pipelinechannel--evaluate-trained-unsolved:
                componentInputArtifact: pipelinechannel--evaluate-trained-unsolved
              pipelinechannel--plan-run:
                componentInputArtifact: pipelinechannel--plan-run
            parameters:
              pipelinechannel--evaluate-trained-Output:
                componentInputParameter: pipelinechannel--evaluate-trained-Output
              pipelinechannel--evaluate-trained-workers:
                componentInputParameter: pipelinechannel--evaluate-trained-workers
          taskInfo:
            name: with-test-time-rl
          triggerPolicy:
            condition: '!(int(inputs.parameter_values[''pipelinechannel--evaluate-trained-workers''])
              == 0)'
    inputDefinitions:
      artifacts:
        pipelinechannel--evaluate-trained-unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-trained-Output:
          parameterType: LIST
        pipelinechannel--evaluate-trained-workers:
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
        unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: LIST
        workers:
          parameterType: NUMBER_INTEGER
  comp-evaluate-trained:
    executorLabel: exec-evaluate-trained
    inputDefinitions:
      artifacts:
        models:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
          description: From train, by dsl.Collected.
          isArtifactList: true
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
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
        unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: LIST
        workers:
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
  comp-generate-shards:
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
          description: The most pods that write variants.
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
        links:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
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
  comp-report-2:
    executorLabel: exec-report-2
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
    outputDefinitions:
      artifacts:
        links:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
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
  comp-train:
    executorLabel: exec-train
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
          description: From screen. They must be the run's own. To bring others, set
            data.variants.
          isOptional: true
      parameters:
        arm:
          defaultValue: ladder
          description: One of those from screen.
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
      outputs:
        artifacts:
          pipelinechannel--train-model:
            artifactSelectors:
            - outputArtifactKey: model
              producerSubtask: train
      tasks:
        train:
          cachingOptions: {}
          componentRef:
            name: comp-train
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--plan-run
              variants:
                componentInputArtifact: pipelinechannel--screen-variants
            parameters:
              arm:
                componentInputParameter: pipelinechannel--screen-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: train
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        pipelinechannel--screen-variants:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--screen-Output:
          parameterType: LIST
        pipelinechannel--screen-Output-loop-item:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        pipelinechannel--train-model:
          artifactType:
            schemaTitle: system.Model
            schemaVersion: 0.0.1
          isArtifactList: true
  comp-ttrl:
    executorLabel: exec-ttrl
    inputDefinitions:
      artifacts:
        run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
          description: From plan.
        unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
          description: From evaluate or evaluate-trained.
      parameters:
        worker:
          defaultValue: 0.0
          description: One of the numbers from that task.
          isOptional: true
          parameterType: NUMBER_INTEGER
        workers:
          defaultValue: 1.0
          description: That task's count of workers.
          isOptional: true
          parameterType: NUMBER_INTEGER
    outputDefinitions:
      artifacts:
        metrics:
          artifactType:
            schemaTitle: system.Metrics
            schemaVersion: 0.0.1
  comp-ttrl-workers:
    dag:
      tasks:
        ttrl:
          cachingOptions: {}
          componentRef:
            name: comp-ttrl
          inputs:
            artifacts:
              run:
                componentInputArtifact: pipelinechannel--plan-run
              unsolved:
                componentInputArtifact: pipelinechannel--evaluate-trained-unsolved
            parameters:
              worker:
                componentInputParameter: pipelinechannel--evaluate-trained-Output-loop-item
              workers:
                componentInputParameter: pipelinechannel--evaluate-trained-workers
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: ttrl
    inputDefinitions:
      artifacts:
        pipelinechannel--evaluate-trained-unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
        pipelinechannel--plan-run:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--evaluate-trained-Output:
          parameterType: LIST
        pipelinechannel--evaluate-trained-Output-loop-item:
          parameterType: NUMBER_INTEGER
        pipelinechannel--evaluate-trained-workers:
          parameterType: NUMBER_INTEGER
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
          \ *\n\ndef evaluate(\n    run: Input[Artifact],\n    attempts: Output[Dataset],\n\
          \    metrics: Output[Metrics],\n    unsolved: Output[Dataset],\n    workers:\
          \ OutputPath(int),  # type: ignore[valid-type]\n    arm: str = \"\",\n)\
          \ -> List[int]:\n    \"\"\"Scores the run's model, or one of its arms, on\
          \ the test problems.\n\n    Args:\n        run: From plan.\n        attempts:\
          \ The final attempt at each problem, with its verdict.\n        metrics:\
          \ Each arm's accuracy with its interval, the counts, and pass@k.\n     \
          \   unsolved: Without an arm, the problems that are left for test-time RL,\
          \ if that is enabled.\n        workers: How many workers share those. With\
          \ 0, skip their loop.\n        arm: base, or an arm that has been trained.\
          \ Empty scores base and all that the run has trained.\n\n    Returns:\n\
          \        The workers' numbers, to loop over.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    return tasks.evaluate(run, arm, tasks.Scores(attempts,\
          \ metrics, unsolved, workers))\n\n"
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
    exec-evaluate-trained:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - evaluate_trained
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef evaluate_trained(\n    run: Input[Artifact],\n    models: Input[List[Model]],\n\
          \    attempts: Output[Dataset],\n    metrics: Output[Metrics],\n    unsolved:\
          \ Output[Dataset],\n    workers: OutputPath(int),  # type: ignore[valid-type]\n\
          ) -> List[int]:\n    \"\"\"Scores the models that a loop of train has made,\
          \ on the test problems.\n\n    Args:\n        run: From plan.\n        models:\
          \ From train, by dsl.Collected.\n        attempts: LADDER's final attempt\
          \ at each problem, with its verdict.\n        metrics: Each arm's accuracy\
          \ with its interval, the counts, and pass@k.\n        unsolved: The problems\
          \ that are left for test-time RL, if that is enabled.\n        workers:\
          \ How many workers share those. With 0, skip their loop.\n\n    Returns:\n\
          \        The workers' numbers, to loop over.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    return tasks.evaluate_trained(run, models, tasks.Scores(attempts,\
          \ metrics, unsolved, workers))\n\n"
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
          \ -> None:\n    \"\"\"Writes a tree of variants under each root of one shard.\
          \ The last to finish tops up all trees.\n\n    Args:\n        run: From\
          \ plan.\n        shard: One of plan's numbers.\n        part: The trees,\
          \ for screen.\n    \"\"\"\n    from ladder.kubeflow import tasks\n\n   \
          \ tasks.generate(run, shard, part=part)\n\n"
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
          \    run: Output[Artifact],\n    links: Output[Markdown],\n    preset: str\
          \ = \"demo\",\n    model: str = \"\",\n    train_data: str = \"\",\n   \
          \ test_data: str = \"\",\n    overrides: str = \"\",\n    out: str = \"\"\
          ,\n    register_as: str = \"\",\n    defaults: str = \"\",\n    shards:\
          \ int = 1,\n    from_run: str = \"\",\n    redo: bool = False,\n) -> List[int]:\n\
          \    \"\"\"Checks the config, the data, the model, S3 and MLflow before\
          \ any GPU is taken, and starts the run.\n\n    Args:\n        stages: The\
          \ stages that follow, in order and with spaces between. The last closes\
          \ the MLflow run.\n        name: The run's name: give dsl.PIPELINE_JOB_NAME_PLACEHOLDER.\n\
          \        kfp_run: The run's id: give dsl.PIPELINE_JOB_ID_PLACEHOLDER.\n\
          \        run: Says where the run's folder and its MLflow run are. Every\
          \ other component takes it.\n        links: The run's folder, a link to\
          \ it in MLflow, and what it is estimated to need.\n        preset: As in\
          \ the pipelines, like the six fields after it.\n        defaults: Overrides\
          \ that the fields and `overrides` can change again.\n        shards: The\
          \ most pods that write variants.\n        from_run: The pipelines' field\
          \ `from`.\n        redo: As in the pipelines.\n\n    Returns:\n        The\
          \ shards' numbers, to loop over.\n    \"\"\"\n    from ladder.kubeflow import\
          \ tasks\n    from ladder.kubeflow.form import Form\n\n    form = Form(preset,\
          \ model, train_data, test_data, overrides, out, register_as, defaults, from_run,\
          \ redo)\n    return tasks.plan(\n        form, stages=stages.split(), shards=shards,\
          \ name=name, kfp_run=kfp_run, run=run, links=links\n    )\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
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
          \ *\n\ndef report(\n    run: Input[Artifact],\n    page: Output[HTML],\n\
          \    summary: Output[Artifact],\n    metrics: Output[Metrics],\n    links:\
          \ Output[Markdown],\n) -> None:\n    \"\"\"Compares the arms, writes the\
          \ report, and sends the results to MLflow.\n\n    Args:\n        run: From\
          \ plan.\n        page: report.html.\n        summary: summary.json.\n  \
          \      metrics: Each arm's accuracy.\n        links: To the run in MLflow,\
          \ and to the comparison of its arms there.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    tasks.report(run, page=page, summary=summary, metrics=metrics,\
          \ links=links)\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-report-2:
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
          \ *\n\ndef report(\n    run: Input[Artifact],\n    page: Output[HTML],\n\
          \    summary: Output[Artifact],\n    metrics: Output[Metrics],\n    links:\
          \ Output[Markdown],\n) -> None:\n    \"\"\"Compares the arms, writes the\
          \ report, and sends the results to MLflow.\n\n    Args:\n        run: From\
          \ plan.\n        page: report.html.\n        summary: summary.json.\n  \
          \      metrics: Each arm's accuracy.\n        links: To the run in MLflow,\
          \ and to the comparison of its arms there.\n    \"\"\"\n    from ladder.kubeflow\
          \ import tasks\n\n    tasks.report(run, page=page, summary=summary, metrics=metrics,\
          \ links=links)\n\n"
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
          \ *\n\ndef train(\n    run: Input[Artifact], model: Output[Model], arm:\
          \ str = \"ladder\", variants: Input[Dataset] = None\n) -> None:\n    \"\"\
          \"Trains one arm with GRPO, from its newest checkpoint. With the chart's\
          \ multiNode, a Job does that.\n\n    Args:\n        run: From plan.\n  \
          \      model: Contains the weights' URI, not the weights.\n        arm:\
          \ One of those from screen.\n        variants: From screen. They must be\
          \ the run's own. To bring others, set data.variants.\n    \"\"\"\n    from\
          \ ladder.kubeflow import tasks\n\n    tasks.train(run, arm, variants, model=model)\n\
          \n"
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
          \ *\n\ndef ttrl(\n    run: Input[Artifact],\n    unsolved: Input[Dataset],\n\
          \    metrics: Output[Metrics],\n    worker: int = 0,\n    workers: int =\
          \ 1,\n) -> None:\n    \"\"\"Tries one worker's share of the unsolved problems,\
          \ by test-time RL and by best-of-n.\n\n    Args:\n        run: From plan.\n\
          \        unsolved: From evaluate or evaluate-trained.\n        metrics:\
          \ How many problems each of the two solved, and with how many tokens.\n\
          \        worker: One of the numbers from that task.\n        workers: That\
          \ task's count of workers.\n    \"\"\"\n    from ladder.kubeflow import\
          \ tasks\n\n    tasks.ttrl(run, unsolved, worker, workers, metrics=metrics)\n\
          \n"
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
  description: 'Compares base pass@k, RL on the hard problems alone, LADDER, and each
    of controls.variants=[N,M].


    - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee, single-gpu,
    smoke, or a config''s or a run''s s3:// URI.

    - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty
    keeps the preset''s.

    - `train_data`: The hard problems to learn from, called roots: an s3:// file or
    pattern, or a shipped set. A file has a column `problem`, or one problem a line.
    Empty keeps the preset''s.

    - `test_data`: The problems to score on, which training never sees: an s3:// file
    or pattern, or a shipped set. A file has a column `problem`, and may have `answer`.
    Empty keeps the preset''s.

    - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100
    ttrl.enabled=true

    - `shards`: The most pods that write variants.

    - `out`: The run''s s3:// folder. Empty makes a new one; that of an earlier run
    resumes it.

    - `from`: An earlier run''s s3:// folder, whose variants and model are copied
    where they stay valid.

    - `redo`: With an earlier run as `out`, make again what the settings invalidate.
    The old is kept.'
  name: ladder-ablation
root:
  dag:
    tasks:
      condition-branches-3:
        componentRef:
          name: comp-condition-branches-3
        dependentTasks:
        - evaluate-trained
        - plan
        inputs:
          artifacts:
            pipelinechannel--evaluate-trained-unsolved:
              taskOutputArtifact:
                outputArtifactKey: unsolved
                producerTask: evaluate-trained
            pipelinechannel--plan-run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
          parameters:
            pipelinechannel--evaluate-trained-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: evaluate-trained
            pipelinechannel--evaluate-trained-workers:
              taskOutputParameter:
                outputParameterKey: workers
                producerTask: evaluate-trained
        taskInfo:
          name: finish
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
          name: evaluate-base
      evaluate-trained:
        cachingOptions: {}
        componentRef:
          name: comp-evaluate-trained
        dependentTasks:
        - evaluate
        - plan
        - train-arms
        inputs:
          artifacts:
            models:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--train-model
                producerTask: train-arms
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
          name: evaluate-trained
      generate-shards:
        componentRef:
          name: comp-generate-shards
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
          name: generate-shards
      plan:
        cachingOptions: {}
        componentRef:
          name: comp-plan
        inputs:
          parameters:
            defaults:
              runtimeValue:
                constant: controls.roots_only=true evaluation.samples=10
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
            shards:
              componentInputParameter: shards
            stages:
              runtimeValue:
                constant: generate screen train evaluate ttrl report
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
      screen:
        cachingOptions: {}
        componentRef:
          name: comp-screen
        dependentTasks:
        - generate-shards
        - plan
        inputs:
          artifacts:
            parts:
              taskOutputArtifact:
                outputArtifactKey: pipelinechannel--generate-part
                producerTask: generate-shards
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
          name: screen
      train-arms:
        componentRef:
          name: comp-train-arms
        dependentTasks:
        - plan
        - screen
        inputs:
          artifacts:
            pipelinechannel--plan-run:
              taskOutputArtifact:
                outputArtifactKey: run
                producerTask: plan
            pipelinechannel--screen-variants:
              taskOutputArtifact:
                outputArtifactKey: variants
                producerTask: screen
          parameters:
            pipelinechannel--screen-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: screen
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--screen-Output-loop-item
          items:
            inputParameter: pipelinechannel--screen-Output
        taskInfo:
          name: train-arms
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
        description: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee,
          single-gpu, smoke, or a config's or a run's s3:// URI.
        isOptional: true
        parameterType: STRING
      redo:
        defaultValue: false
        description: With an earlier run as `out`, make again what the settings invalidate.
          The old is kept.
        isOptional: true
        parameterType: BOOLEAN
      shards:
        defaultValue: 2.0
        description: The most pods that write variants.
        isOptional: true
        parameterType: NUMBER_INTEGER
      test_data:
        defaultValue: ''
        description: 'The problems to score on, which training never sees: an s3://
          file or pattern, or a shipped set. A file has a column `problem`, and may
          have `answer`. Empty keeps the preset''s.'
        isOptional: true
        parameterType: STRING
      train_data:
        defaultValue: ''
        description: 'The hard problems to learn from, called roots: an s3:// file
          or pattern, or a shipped set. A file has a column `problem`, or one problem
          a line. Empty keeps the preset''s.'
        isOptional: true
        parameterType: STRING
schemaVersion: 2.1.0
sdkVersion: kfp-2.18.2
---
platforms:
  kubernetes:
    deploymentSpec:
      executors:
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
        exec-evaluate-trained:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
        exec-report-2:
          configMapAsEnv:
          - configMapName: ladder
            configMapNameParameter:
              runtimeValue:
                constant: ladder
            keyToEnv:
            - configMapKey: LADDER_RUNS
              envVar: LADDER_RUNS
            - configMapKey: MLFLOW_TRACKING_URI
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
              envVar: LADDER_MLFLOW_SERVER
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
            - envVar: LADDER_MLFLOW_USERNAME
              secretKey: MLFLOW_TRACKING_USERNAME
            - envVar: LADDER_MLFLOW_PASSWORD
              secretKey: MLFLOW_TRACKING_PASSWORD
            - envVar: LADDER_MLFLOW_TOKEN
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
