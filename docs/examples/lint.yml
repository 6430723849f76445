# Save as .github/workflows/lint-hooks.yml. Set the repository variable
# WTSYNC_URL to the git URL that you install wtsync from.
name: Lint hooks
on: [push, pull_request]
permissions:
  contents: read
jobs:
  wtsync:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "git+$WTSYNC_URL"
        env:
          WTSYNC_URL: ${{ vars.WTSYNC_URL }}
      - run: wtsync lint --format github
