# A GitHub Actions workflow that fails a pull request that makes a workload slower or hungrier.
# The project bench/Bench.csproj does a fixed amount of work, for a few seconds, and exits.
# The repository's variable SELFTRACE_URL is where you keep the tarball.
name: performance
on: pull_request
permissions:
  contents: read
defaults:
  run:
    shell: bash

jobs:
  compare:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: before
      - uses: actions/checkout@v4
        with:
          path: after
      - uses: actions/setup-dotnet@v4
        with:
          dotnet-version: 10.0.x
      - name: Install selftrace
        env:
          URL: ${{ vars.SELFTRACE_URL }}
        run: |
          curl --fail --location "$URL" | tar xz -C "$RUNNER_TEMP"
          echo "$RUNNER_TEMP/selftrace/bin" >> "$GITHUB_PATH"
      - name: Build
        run: |
          for side in before after; do
            dotnet publish "$side/bench" -o "$side/out"
          done
      # Both run on one machine, since runners differ by more than the limits below.
      - name: Trace
        run: |
          for side in before after; do
            selftrace collect --profile cpu-sampling,alloc -o "$side.nettrace" -- "$side/out/Bench"
          done
      - name: Compare
        run: |
          selftrace diff before.nettrace after.nettrace --format html -o diff.html
          selftrace diff before.nettrace after.nettrace --fail-on 'cpu>10%' --fail-on 'alloc>5%'
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: traces
          path: |
            *.nettrace
            diff.html
