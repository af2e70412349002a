# A GitHub Actions workflow that fails when the Nodes have drifted from cluster.yaml.
# The kubeconfig needs only to list Nodes, and pods and DaemonSets to show the impact.
name: drift
on:
  schedule: [{cron: "17 * * * *"}]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  plan:
    runs-on: self-hosted # A runner that has nodectl and can reach the API.
    steps:
      - uses: actions/checkout@v7
      - name: Exit 2 on drift, and 1 on an error
        env:
          CREDENTIALS: ${{ secrets.KUBECONFIG }}
        run: |
          (umask 077 && printenv CREDENTIALS > "$RUNNER_TEMP/kubeconfig")
          nodectl plan --api-only --detailed-exitcode --kubeconfig "$RUNNER_TEMP/kubeconfig"
