# Copy this to .github/workflows/capacity.yml. It expects packsim's source as a submodule in
# tools/packsim, and the capacity.yaml of docs/guide/ci.md, with the baseline stored by:
#   packsim check capacity.yaml --update
name: Capacity
on: [pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Build packsim
        working-directory: tools/packsim
        run: |
          sh sim/mk/packages.sh build plots
          make -j"$(nproc)"
          echo "$PWD/build" >>"$GITHUB_PATH"
      - name: Check against the baseline
        run: packsim check capacity.yaml --out result --junit result/check.xml --markdown result/check.md
      - name: Show the verdicts
        if: ${{ !cancelled() && hashFiles('result/check.md') != '' }}
        run: cat result/check.md >>"$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: capacity-report
          path: result
