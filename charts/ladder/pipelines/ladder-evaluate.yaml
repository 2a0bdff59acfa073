# PIPELINE DEFINITION
# Name: ladder-evaluate
# Description: Scores any model on any set of problems. The preset supplies the prompt.
#              
#              - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee, single-gpu, smoke, or a config's or a run's s3:// URI.
#              - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty keeps the preset's.
#              - `test_data`: The problems to score on, which training never sees: an s3:// file or pattern, or a shipped set. A file has a column `problem`, and may have `answer`. Empty keeps the preset's.
#              - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100 ttrl.enabled=true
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
#    test_data: str [Default: '']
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
        unsolved:
          artifactType:
            schemaTitle: system.Dataset
            schemaVersion: 0.0.1
      parameters:
        Output:
          parameterType: LIST
        workers:
          parameterType: NUMBER_INTEGER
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
pipelineInfo:
  description: 'Scores any model on any set of problems. The preset supplies the prompt.


    - `preset`: calculus, countdown, demo-ttrl, demo, llama-3b, math, mit-bee, single-gpu,
    smoke, or a config''s or a run''s s3:// URI.

    - `model`: A name on the Hugging Face hub, or an s3:// or models:/ URI. Empty
    keeps the preset''s.

    - `test_data`: The problems to score on, which training never sees: an s3:// file
    or pattern, or a shipped set. A file has a column `problem`, and may have `answer`.
    Empty keeps the preset''s.

    - `overrides`: Config keys, with spaces between them, such as: seed=1 train.steps=100
    ttrl.enabled=true

    - `out`: The run''s s3:// folder. Empty makes a new one; that of an earlier run
    resumes it.

    - `from`: An earlier run''s s3:// folder, whose variants and model are copied
    where they stay valid.

    - `redo`: With an earlier run as `out`, make again what the settings invalidate.
    The old is kept.'
  name: ladder-evaluate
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
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 3
        taskInfo:
          name: evaluate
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
            stages:
              runtimeValue:
                constant: evaluate report
            test_data:
              componentInputParameter: test_data
        retryPolicy:
          backoffDuration: 10s
          backoffFactor: 1.0
          backoffMaxDuration: 31536000s
          maxRetryCount: 1
        taskInfo:
          name: plan
      report:
        cachingOptions: {}
        componentRef:
          name: comp-report
        dependentTasks:
        - evaluate
        - plan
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
      test_data:
        defaultValue: ''
        description: 'The problems to score on, which training never sees: an s3://
          file or pattern, or a shipped set. A file has a column `problem`, and may
          have `answer`. Empty keeps the preset''s.'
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
