name: wasm-preexec
description: Installs wasm-preexec, checks sizes against the base branch, and reports in the job summary and one comment.

inputs:
  files:
    description: Paths or patterns, one a line. Without them, the files and their limits come from the budget file.
  budgets:
    description: The budget file. The default is size-budget.toml.
  baseline:
    description: The file that `check --update` writes. On a pull request it is read from the base branch.
  max-size:
    description: The most that each file may take, such as 300kB.
  max-total:
    description: The most that the files may take together.
  max-growth:
    description: How far each file may exceed the baseline, such as 1% or 2kB.
  max-total-growth:
    description: How far the files together may exceed the baseline.
  metric:
    description: raw, gzip or brotli.
  working-directory:
    description: The folder that paths start from.
    default: .
  check:
    description: With false, the tool is only put on the PATH, for the steps that build.
    default: "true"
  comment:
    description: Whether to keep a comment on the pull request up to date.
    default: "true"
  title:
    description: The heading of the report. Each title has a comment of its own, so give each job of a matrix its own.
    default: Size
  token:
    description: A comment needs one with the permission `pull-requests:write`.
    default: ${{ github.token }}
  tool:
    description: The path of an executable to use. Without it, the version of this action is installed.

outputs:
  passed:
    description: true if every file is within its budget.

runs:
  using: node24
  main: packages/action/main.mjs

branding:
  icon: minimize-2
  color: purple
