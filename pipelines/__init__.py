"""The KFP pipelines. `make pipelines` compiles them, and the components, into the YAML that is committed."""
