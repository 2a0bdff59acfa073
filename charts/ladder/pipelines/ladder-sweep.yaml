# PIPELINE DEFINITION
# Name: ladder-sweep
# Description: Makes a run for each combination of settings and seeds, and chooses the best on validation problems.
#              
#              - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee, single-gpu, smoke, or a config's or a run's s3:// URI.
#              - `sweep`: Config keys with their values, and spaces between the keys, such as: train.learning_rate=1e-5,1e-4 train.group_size=8,16. Each combination is a run with each seed, up to 100 runs.
#              - `seeds`: Such as 0,1,2. Empty keeps the config's. With an earlier sweep as `out`, new runs join it.
#              - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty keeps the preset's.
#              - `train_data`: The hard problems to learn from, called roots: an s3:// file or pattern, or a shipped set. A file has a column `problem`, or one problem a line. Empty keeps the preset's.
#              - `test_data`: The problems to score on, which training never sees: an s3:// file or pattern, or a shipped set. A file has a column `problem`, and may have `answer`. Empty keeps the preset's.
#              - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100 ttrl.enabled=true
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
#    seeds: str [Default: '0,1']
#    sweep: str [Default: '']
#    test_data: str [Default: '']
#    train_data: str [Default: '']
components:
  comp-condition-5:
    dag:
      tasks:
        report:
          cachingOptions: {}
          componentRef:
            name: comp-report
          inputs:
            artifacts:
              handle:
                componentInputArtifact: pipelinechannel--plan-handle
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: report
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-searches:
          parameterType: NUMBER_INTEGER
  comp-condition-6:
    dag:
      tasks:
        report-2:
          cachingOptions: {}
          componentRef:
            name: comp-report-2
          dependentTasks:
          - ttrl-runs
          inputs:
            artifacts:
              handle:
                componentInputArtifact: pipelinechannel--plan-handle
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: report-after-ttrl
        ttrl-runs:
          componentRef:
            name: comp-ttrl-runs
          inputs:
            artifacts:
              pipelinechannel--plan-handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              pipelinechannel--plan-searches:
                componentInputParameter: pipelinechannel--plan-searches
              pipelinechannel--share-Output:
                componentInputParameter: pipelinechannel--share-Output
          iteratorPolicy:
            parallelismLimit: 4
          parameterIterator:
            itemInput: pipelinechannel--share-Output-loop-item
            items:
              inputParameter: pipelinechannel--share-Output
          taskInfo:
            name: ttrl-runs
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-searches:
          parameterType: NUMBER_INTEGER
        pipelinechannel--share-Output:
          parameterType: LIST
  comp-condition-branches-4:
    dag:
      tasks:
        condition-5:
          componentRef:
            name: comp-condition-5
          inputs:
            artifacts:
              pipelinechannel--plan-handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              pipelinechannel--plan-searches:
                componentInputParameter: pipelinechannel--plan-searches
          taskInfo:
            name: without-test-time-rl
          triggerPolicy:
            condition: int(inputs.parameter_values['pipelinechannel--plan-searches'])
              == 0
        condition-6:
          componentRef:
            name: comp-condition-6
          inputs:
            artifacts:
              pipelinechannel--plan-handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              pipelinechannel--plan-searches:
                componentInputParameter: pipelinechannel--plan-searches
              pipelinechannel--share-Output:
                componentInputParameter: pipelinechannel--share-Output
          taskInfo:
            name: with-test-time-rl
          triggerPolicy:
            condition: '!(int(inputs.parameter_values[''pipelinechannel--plan-searches''])
              == 0)'
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-searches:
          parameterType: NUMBER_INTEGER
        pipelinechannel--share-Output:
          parameterType: LIST
  comp-evaluate:
    executorLabel: exec-evaluate
    inputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        run:
          parameterType: STRING
  comp-evaluate-runs:
    dag:
      tasks:
        evaluate:
          cachingOptions: {}
          componentRef:
            name: comp-evaluate
          inputs:
            artifacts:
              handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              run:
                componentInputParameter: pipelinechannel--share-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: evaluate
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--share-Output:
          parameterType: LIST
        pipelinechannel--share-Output-loop-item:
          parameterType: STRING
  comp-plan:
    executorLabel: exec-plan
    inputDefinitions:
      parameters:
        defaults:
          defaultValue: ''
          isOptional: true
          parameterType: STRING
        from_run:
          parameterType: STRING
        kfp_run:
          parameterType: STRING
        model:
          parameterType: STRING
        name:
          parameterType: STRING
        out:
          parameterType: STRING
        overrides:
          parameterType: STRING
        preset:
          parameterType: STRING
        redo:
          parameterType: BOOLEAN
        register_as:
          parameterType: STRING
        seeds:
          parameterType: STRING
        sweep:
          parameterType: STRING
        test_data:
          parameterType: STRING
        train_data:
          parameterType: STRING
    outputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
        links:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: LIST
        searches:
          parameterType: NUMBER_INTEGER
  comp-prepare:
    executorLabel: exec-prepare
    inputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        work:
          parameterType: STRING
  comp-report:
    executorLabel: exec-report
    inputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
    outputDefinitions:
      artifacts:
        links:
          artifactType:
            schemaTitle: system.Markdown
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
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
    outputDefinitions:
      artifacts:
        links:
          artifactType:
            schemaTitle: system.Markdown
            schemaVersion: 0.0.1
        page:
          artifactType:
            schemaTitle: system.HTML
            schemaVersion: 0.0.1
        summary:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
  comp-share:
    executorLabel: exec-share
    inputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
    outputDefinitions:
      parameters:
        Output:
          parameterType: LIST
  comp-shared-work:
    dag:
      tasks:
        prepare:
          cachingOptions: {}
          componentRef:
            name: comp-prepare
          inputs:
            artifacts:
              handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              work:
                componentInputParameter: pipelinechannel--plan-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: prepare
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-Output:
          parameterType: LIST
        pipelinechannel--plan-Output-loop-item:
          parameterType: STRING
  comp-train:
    executorLabel: exec-train
    inputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        run:
          parameterType: STRING
  comp-train-runs:
    dag:
      tasks:
        train:
          cachingOptions: {}
          componentRef:
            name: comp-train
          inputs:
            artifacts:
              handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              run:
                componentInputParameter: pipelinechannel--share-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: train
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--share-Output:
          parameterType: LIST
        pipelinechannel--share-Output-loop-item:
          parameterType: STRING
  comp-ttrl:
    executorLabel: exec-ttrl
    inputDefinitions:
      artifacts:
        handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        run:
          parameterType: STRING
  comp-ttrl-runs:
    dag:
      tasks:
        ttrl:
          cachingOptions: {}
          componentRef:
            name: comp-ttrl
          inputs:
            artifacts:
              handle:
                componentInputArtifact: pipelinechannel--plan-handle
            parameters:
              run:
                componentInputParameter: pipelinechannel--share-Output-loop-item
          retryPolicy:
            backoffDuration: 10s
            backoffFactor: 1.0
            backoffMaxDuration: 31536000s
            maxRetryCount: 3
          taskInfo:
            name: ttrl
    inputDefinitions:
      artifacts:
        pipelinechannel--plan-handle:
          artifactType:
            schemaTitle: system.Artifact
            schemaVersion: 0.0.1
      parameters:
        pipelinechannel--plan-searches:
          parameterType: NUMBER_INTEGER
        pipelinechannel--share-Output:
          parameterType: LIST
        pipelinechannel--share-Output-loop-item:
          parameterType: STRING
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
          \ *\n\ndef evaluate(handle: Input[Artifact], run: str) -> None:\n    \"\"\
          \"Scores one run's models on the validation and the test problems.\"\"\"\
          \n    from ladder.kubeflow import sweep\n\n    sweep.evaluate(handle, run)\n\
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
          \ *\n\ndef plan(\n    name: str,\n    kfp_run: str,\n    handle: Output[Artifact],\n\
          \    links: Output[Markdown],\n    searches: OutputPath(int),  # type: ignore[valid-type]\n\
          \    preset: str,\n    sweep: str,\n    seeds: str,\n    model: str,\n \
          \   train_data: str,\n    test_data: str,\n    overrides: str,\n    register_as:\
          \ str,\n    out: str,\n    from_run: str,\n    redo: bool,\n    defaults:\
          \ str = \"\",\n) -> list[str]:\n    \"\"\"Checks every combination before\
          \ any GPU is taken, starts the runs, and lists their shared work.\"\"\"\n\
          \    from ladder.kubeflow import sweep as tasks\n    from ladder.kubeflow.form\
          \ import Form\n\n    form = Form(\n        preset,\n        model,\n   \
          \     train_data,\n        test_data,\n        overrides,\n        out,\n\
          \        register_as,\n        defaults,\n        from_run,\n        redo,\n\
          \        sweep,\n        seeds,\n    )\n    return tasks.plan(form, name=name,\
          \ kfp_run=kfp_run, sweep=handle, links=links, searches=searches)\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 8.589934592
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 8Gi
          resourceMemoryRequest: 2Gi
    exec-prepare:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - prepare
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef prepare(handle: Input[Artifact], work: str) -> None:\n    \"\"\
          \"Writes one set of variants, or scores the base model once, for all the\
          \ runs that share that.\"\"\"\n    from ladder.kubeflow import sweep\n\n\
          \    sweep.prepare(handle, work)\n\n"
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
          \ *\n\ndef report(\n    handle: Input[Artifact], page: Output[HTML], summary:\
          \ Output[Artifact], links: Output[Markdown]\n) -> None:\n    \"\"\"Reports\
          \ and registers each run, compares them, and chooses the best on the validation\
          \ problems.\"\"\"\n    from ladder.kubeflow import sweep\n\n    sweep.report(handle,\
          \ page=page, summary=summary, links=links)\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 51.539607552
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 48Gi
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
          \ *\n\ndef report(\n    handle: Input[Artifact], page: Output[HTML], summary:\
          \ Output[Artifact], links: Output[Markdown]\n) -> None:\n    \"\"\"Reports\
          \ and registers each run, compares them, and chooses the best on the validation\
          \ problems.\"\"\"\n    from ladder.kubeflow import sweep\n\n    sweep.report(handle,\
          \ page=page, summary=summary, links=links)\n\n"
        image: localhost/ladder-cpu:0.2.0
        resources:
          cpuRequest: 1.0
          memoryLimit: 51.539607552
          memoryRequest: 2.147483648
          resourceCpuRequest: '1'
          resourceMemoryLimit: 48Gi
          resourceMemoryRequest: 2Gi
    exec-share:
      container:
        args:
        - --executor_input
        - '{{$}}'
        - --function_to_execute
        - share
        command:
        - sh
        - -ec
        - 'program_path=$(mktemp -d)


          printf "%s" "$0" > "$program_path/ephemeral_component.py"

          _KFP_RUNTIME=true python3 -m kfp.dsl.executor_main                         --component_module_path                         "$program_path/ephemeral_component.py"                         "$@"

          '
        - "\nimport kfp\nfrom kfp import dsl\nfrom kfp.dsl import *\nfrom typing import\
          \ *\n\ndef share(handle: Input[Artifact]) -> list[str]:\n    \"\"\"Screens\
          \ the variants, gives each run its copy, and lists the runs.\"\"\"\n   \
          \ from ladder.kubeflow import sweep\n\n    return sweep.share(handle)\n\n"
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
          \ *\n\ndef train(handle: Input[Artifact], run: str) -> None:\n    \"\"\"\
          Trains one run's arms in turn, each from its newest checkpoint.\"\"\"\n\
          \    from ladder.kubeflow import sweep\n\n    sweep.train(handle, run)\n\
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
          \ *\n\ndef ttrl(handle: Input[Artifact], run: str) -> None:\n    \"\"\"\
          Tries the test problems that one run leaves unsolved, by test-time RL and\
          \ by best-of-n.\"\"\"\n    from ladder.kubeflow import sweep\n\n    sweep.ttrl(handle,\
          \ run)\n\n"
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
  description: 'Makes a run for each combination of settings and seeds, and chooses
    the best on validation problems.


    - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee, single-gpu,
    smoke, or a config''s or a run''s s3:// URI.

    - `sweep`: Config keys with their values, and spaces between the keys, such as:
    train.learning_rate=1e-5,1e-4 train.group_size=8,16. Each combination is a run
    with each seed, up to 100 runs.

    - `seeds`: Such as 0,1,2. Empty keeps the config''s. With an earlier sweep as
    `out`, new runs join it.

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

    - `register_as`: The model''s name in MLflow''s registry. Empty keeps the config''s,
    or registers nothing.

    - `out`: The run''s s3:// folder. Empty makes a new one; that of an earlier run
    resumes it.

    - `from`: An earlier run''s s3:// folder, whose variants and model are copied
    where they stay valid.

    - `redo`: With an earlier run as `out`, make again what the settings invalidate.
    The old is kept.'
  name: ladder-sweep
root:
  dag:
    tasks:
      condition-branches-4:
        componentRef:
          name: comp-condition-branches-4
        dependentTasks:
        - evaluate-runs
        - plan
        - share
        inputs:
          artifacts:
            pipelinechannel--plan-handle:
              taskOutputArtifact:
                outputArtifactKey: handle
                producerTask: plan
          parameters:
            pipelinechannel--plan-searches:
              taskOutputParameter:
                outputParameterKey: searches
                producerTask: plan
            pipelinechannel--share-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: share
        taskInfo:
          name: finish
      evaluate-runs:
        componentRef:
          name: comp-evaluate-runs
        dependentTasks:
        - plan
        - share
        - train-runs
        inputs:
          artifacts:
            pipelinechannel--plan-handle:
              taskOutputArtifact:
                outputArtifactKey: handle
                producerTask: plan
          parameters:
            pipelinechannel--share-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: share
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--share-Output-loop-item
          items:
            inputParameter: pipelinechannel--share-Output
        taskInfo:
          name: evaluate-runs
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
            seeds:
              componentInputParameter: seeds
            sweep:
              componentInputParameter: sweep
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
      share:
        cachingOptions: {}
        componentRef:
          name: comp-share
        dependentTasks:
        - plan
        - shared-work
        inputs:
          artifacts:
            handle:
              taskOutputArtifact:
                outputArtifactKey: handle
                producerTask: plan
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: share
      shared-work:
        componentRef:
          name: comp-shared-work
        dependentTasks:
        - plan
        inputs:
          artifacts:
            pipelinechannel--plan-handle:
              taskOutputArtifact:
                outputArtifactKey: handle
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
          name: shared-work
      train-runs:
        componentRef:
          name: comp-train-runs
        dependentTasks:
        - plan
        - share
        inputs:
          artifacts:
            pipelinechannel--plan-handle:
              taskOutputArtifact:
                outputArtifactKey: handle
                producerTask: plan
          parameters:
            pipelinechannel--share-Output:
              taskOutputParameter:
                outputParameterKey: Output
                producerTask: share
        iteratorPolicy:
          parallelismLimit: 4
        parameterIterator:
          itemInput: pipelinechannel--share-Output-loop-item
          items:
            inputParameter: pipelinechannel--share-Output
        taskInfo:
          name: train-runs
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
      register_as:
        defaultValue: ''
        description: The model's name in MLflow's registry. Empty keeps the config's,
          or registers nothing.
        isOptional: true
        parameterType: STRING
      seeds:
        defaultValue: 0,1
        description: Such as 0,1,2. Empty keeps the config's. With an earlier sweep
          as `out`, new runs join it.
        isOptional: true
        parameterType: STRING
      sweep:
        defaultValue: ''
        description: 'Config keys with their values, and spaces between the keys,
          such as: train.learning_rate=1e-5,1e-4 train.group_size=8,16. Each combination
          is a run with each seed, up to 100 runs.'
        isOptional: true
        parameterType: STRING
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
        exec-prepare:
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
        exec-share:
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
