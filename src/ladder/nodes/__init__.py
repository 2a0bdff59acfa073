"""The pods that train on several nodes, and the task that starts and follows their Job."""
