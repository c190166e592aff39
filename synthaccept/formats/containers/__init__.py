"""What Kubernetes manifests and Compose files share: servers that start in containers."""
