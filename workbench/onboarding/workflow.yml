# This blocks a merge only if the branch's ruleset requires the check `gate`, by that name.
# Rename the job, and pull requests wait for a check that never comes.
name: workbench

on:
  pull_request:
  merge_group: # without this, a merge queue would wait for the check for ever

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: __FOLDER__
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # --against and git baselines need the history and the tags
          lfs: true
          submodules: recursive # a git baseline runs the submodules that its commit had
          persist-credentials: false
      - name: Fetch the base branch's LFS files
        continue-on-error: true # the gate says so if it needs one that is missing
        env:
          BASE: ${{ github.base_ref || github.event.merge_group.base_ref }}
          GH_TOKEN: ${{ github.token }}
        run: |
          BASE="origin/${BASE#refs/heads/}"
          if git grep -q filter=lfs "$BASE" -- ':/*.gitattributes'; then
            git -c credential.helper='!gh auth git-credential' lfs fetch origin "$BASE" "$(git merge-base HEAD "$BASE")"
          fi
      - uses: actions/setup-python@v6
        with:
          python-version: |
            __VERSIONS__
      - name: Install
        env:
          WORKBENCH: __SOURCE__
        run: |
          __INSTALL__
      - name: Gate
        # A system that needs a key gets it here, from the repository's secrets.
        env:
          BASE: ${{ github.base_ref || github.event.merge_group.base_ref }}
        run: |
          BASE="${BASE#refs/heads/}"
          git branch --force -- "$BASE" "origin/$BASE" # for a baseline that names the branch
          reports="$RUNNER_TEMP/workbench"
          mkdir -p "$reports"
          workbench gate --against "origin/$BASE" --analyse 60 \
            --markdown "$reports/summary.md" --html "$reports/report.html" \
            --junit "$reports/junit.xml" --save "$reports/run.workbench"
      - name: Summary
        if: ${{ !cancelled() }}
        run: find "$RUNNER_TEMP/workbench" -name '*.md' -exec cat {} + >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: workbench
          path: ${{ runner.temp }}/workbench
          overwrite: true

  # A job of its own, so that the pull request's code never runs with a token that can write.
  comment:
    needs: gate
    # A fork's token cannot comment. Its report is in the run's summary.
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    timeout-minutes: 5
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v6
        continue-on-error: true
        with:
          name: workbench
      - name: Comment
        continue-on-error: true # a comment that is refused fails no check
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          marker='<!-- workbench gate -->'
          [ -f summary.md ] || printf '%s\n\nThe gate ended without a report.\n' "$marker" > summary.md
          run="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          printf '\n[The artifact of this run](%s) has report.html, with plots and every case.\n' "$run" >> summary.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours=".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id"
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours")
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/${earlier%%[!0-9]*}" --field body=@summary.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@summary.md
          fi
