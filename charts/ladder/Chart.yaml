apiVersion: v2
name: ladder
description: Kubeflow pipelines in which a language model teaches itself problems that it cannot yet solve.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.28.0-0"
keywords: [kubeflow, mlflow, grpo, reinforcement-learning]
annotations:
  artifacthub.io/license: Apache-2.0
