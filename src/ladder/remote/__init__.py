"""What is kept on other machines: S3 and MLflow's store. Their clients load on first use."""
