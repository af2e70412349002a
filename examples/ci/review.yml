# A GitHub Actions workflow that shows the plan on each pull request. After the merge it plans again,
# waits for a reviewer of the environment "production", and applies exactly the plan that they saw.
# The runner has nodectl, gh and the hosts' SSH key. Don't let it run pull requests from forks.
name: review
on:
  pull_request:
  push: {branches: [main]}
permissions:
  contents: read
jobs:
  plan:
    runs-on: self-hosted
    permissions:
      contents: read
      pull-requests: write
    outputs:
      id: ${{ steps.plan.outputs.id }}
    steps:
      - uses: actions/checkout@v7
      - id: plan
        name: Show the plan, and note its ID
        run: |
          nodectl plan -o markdown > plan.md || failed=$?
          cat plan.md >> "$GITHUB_STEP_SUMMARY"
          echo "id=$(sed -n 's/^Plan ID: \([0-9a-f]*\)$/\1/p' plan.md | tail -n 1)" >> "$GITHUB_OUTPUT"
          exit "${failed:-0}"
      - name: Comment on the pull request
        if: always() && github.event_name == 'pull_request'
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: gh pr comment "$NUMBER" --body-file plan.md
  apply:
    if: github.event_name == 'push'
    needs: plan
    runs-on: self-hosted
    environment: production
    concurrency: production
    steps:
      - uses: actions/checkout@v7
      - name: Apply that plan, or nothing
        env:
          ID: ${{ needs.plan.outputs.id }}
        run: nodectl apply --approve "$ID"
