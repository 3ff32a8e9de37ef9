# kubectl apply --kustomize docker/kubernetes. docs/kubernetes.md says what to do first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stride
resources: [redis.yaml, controller.yaml, proxy.yaml, agent.yaml, network-policies.yaml]
images:
  - { name: stride-controller, newName: stride-controller, newTag: latest }
  - { name: stride-proxy, newName: stride-proxy, newTag: latest }
  - { name: stride-agent, newName: stride-agent, newTag: latest }
patches:
  - { path: hardening.yaml, target: { kind: Deployment } }
