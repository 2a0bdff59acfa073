# Tests every change. On a tag such as v0.2.0 it also publishes the images and the chart under the repository's
# variable REGISTRY (HOST/PATH). It signs in with the secrets REGISTRY_USER and REGISTRY_TOKEN, or else as itself.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  test:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # the tests open runs that the last release makes
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run

  images:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    strategy:
      matrix:
        kind: [cpu, gpu]
    env:
      KINDS: ${{ matrix.kind }}
    steps:
      - uses: actions/checkout@v5
      - name: Check the tag and the registry
        run: |
          : "${REGISTRY:?Set the variable REGISTRY in the settings of the repository.}"
          grep --fixed-strings --line-regexp "version = \"${GITHUB_REF_NAME#v}\"" pyproject.toml
      - name: Make room for CUDA
        if: matrix.kind == 'gpu'
        run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet /opt/hostedtoolcache
      - run: make images BUILD_FLAGS="--label org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: Run the smoke preset as a stranger, on a read-only file system
        run: docker run --rm --user 4242 --read-only --tmpfs /tmp:exec "$REGISTRY/ladder-$KINDS:${GITHUB_REF_NAME#v}" run smoke
      - name: Push
        env:
          LOGIN: ${{ secrets.REGISTRY_USER || github.actor }}
          TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<< "$TOKEN"
          make push

  chart:
    needs: images
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
      - name: Push, with the published images as its default
        env:
          LOGIN: ${{ secrets.REGISTRY_USER || github.actor }}
          TOKEN: ${{ secrets.REGISTRY_TOKEN || github.token }}
        run: |
          sed --in-place "s|^  registry: localhost$|  registry: $REGISTRY|" charts/ladder/values.yaml
          helm package charts/ladder
          helm registry login "${REGISTRY%%/*}" --username "$LOGIN" --password-stdin <<< "$TOKEN"
          helm push "ladder-${GITHUB_REF_NAME#v}.tgz" "oci://$REGISTRY/charts"
