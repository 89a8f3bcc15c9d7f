# The book. Paths are relative to nbs/. `make docs` runs every notebook, then renders them with this configuration.
project:
  type: book
  resources: [assets/fonts, assets/katex]

book:
  title: Bayesian intervals that cover
  favicon: assets/favicon.svg
  page-navigation: true
  search: true
  sidebar:
    collapse-level: 1
  chapters:
    - index.qmd
    - part: Learning the truth
      chapters:
        - theory/consistency.ipynb
        - theory/gaussian.ipynb
        - theory/schwartz.ipynb
    - part: Inference without a likelihood
      chapters:
        - methods/gibbs.ipynb
        - methods/etel.ipynb
        - methods/petel.ipynb
        - methods/sparse.ipynb
    - part: Guide
      chapters:
        - guide/tutorial.ipynb
        - guide/choosing.ipynb
        - guide/data.ipynb
        - guide/clusters.ipynb
        - guide/wages.ipynb
        - guide/schooling.ipynb
        - guide/diabetes.ipynb
        - guide/new_loss.ipynb
        - guide/troubleshooting.ipynb
    - part: Studies
      chapters:
        - studies/grid.ipynb
        - studies/paper.ipynb
        - guide/speed.ipynb
    - part: "Inside: problems"
      chapters:
        - models/losses.ipynb
        - models/priors.ipynb
        - models/problems.ipynb
        - models/units.ipynb
        - models/constructors.ipynb
        - models/custom.ipynb
        - models/formulas.ipynb
        - models/frames.ipynb
        - models/tables.ipynb
        - models/checks.ipynb
        - models/portable.ipynb
        - models/datasets.ipynb
    - part: "Inside: estimates"
      chapters:
        - models/fits.ipynb
        - models/design.ipynb
        - models/objectives.ipynb
        - models/solvers.ipynb
        - models/separation.ipynb
        - models/boxes.ipynb
        - models/sandwich.ipynb
        - models/minimiser.ipynb
        - models/rounding.ipynb
        - models/derivatives.ipynb
        - models/quasi_newton.ipynb
        - models/regions.ipynb
        - models/slopes.ipynb
        - models/local_fits.ipynb
        - models/minima.ipynb
        - models/tilting.ipynb
        - models/roots.ipynb
        - models/search.ipynb
        - models/instruments.ipynb
    - part: "Inside: posteriors"
      chapters:
        - methods/target.ipynb
        - methods/callbacks.ipynb
        - methods/proposals.ipynb
        - methods/chains.ipynb
        - methods/running.ipynb
        - methods/convergence.ipynb
        - methods/sampling.ipynb
        - methods/preparation.ipynb
        - methods/tilted.ipynb
        - methods/hull.ipynb
        - methods/wide.ipynb
        - methods/conflict.ipynb
        - methods/influence.ipynb
        - methods/differences.ipynb
        - methods/correction.ipynb
        - methods/evidence.ipynb
        - methods/gibbs_target.ipynb
        - methods/calibration.ipynb
        - methods/resamples.ipynb
        - methods/refitting.ipynb
        - methods/bootstrap.ipynb
        - models/candidates.ipynb
        - methods/sparse_scales.ipynb
        - methods/sparse_target.ipynb
        - methods/sparse_search.ipynb
        - methods/sparse_pilot.ipynb
        - methods/sparse_sampling.ipynb
        - methods/sparse_reports.ipynb
        - methods/estimators.ipynb
    - part: "Inside: results"
      chapters:
        - results/posterior.ipynb
        - results/diagnostics.ipynb
        - results/display.ipynb
        - results/quantities.ipynb
        - results/predictions.ipynb
        - results/ellipses.ipynb
        - results/drawing.ipynb
        - results/plots.ipynb
        - results/curves.ipynb
        - results/comparison.ipynb
        - results/selection.ipynb
        - results/interchange.ipynb
    - part: "Inside: kernels"
      chapters:
        - engine/compiling.ipynb
        - engine/lanes.ipynb
        - engine/elementary.ipynb
        - engine/tiles.ipynb
        - engine/cholesky.ipynb
        - engine/rows.ipynb
        - engine/newton.ipynb
        - engine/sweep.ipynb
        - engine/assembly.ipynb
        - engine/prior.ipynb
        - engine/evaluator.ipynb
        - engine/mixture.ipynb
        - engine/metropolis.ipynb
        - engine/mixing.ipynb
        - engine/descent.ipynb
        - engine/tableau.ipynb
        - engine/simplex.ipynb
        - engine/refits.ipynb
        - engine/supports.ipynb
        - engine/support_density.ipynb
        - engine/support_jumps.ipynb
    - part: "Inside: studies"
      chapters:
        - studies/coverage.ipynb
        - studies/replicates.ipynb
        - studies/checkpoints.ipynb
        - studies/tallies.ipynb
        - studies/grid_scenarios.ipynb
        - studies/grid_study.ipynb
        - studies/paper_scenarios.ipynb
        - studies/paper_data.ipynb
        - studies/paper_methods.ipynb
        - studies/experiments.ipynb
        - studies/paper_study.ipynb
        - studies/sparse_scenarios.ipynb
        - studies/lasso.ipynb
        - studies/sparse_study.ipynb
    - part: Reference
      chapters:
        - reference/api.qmd  # written by scripts/book/reference.py
        - reference/notation.qmd
        - reference/bibliography.qmd

# Read by scripts/book/build.py: pages outside these parts get no chapter number.
numbered-parts: [Learning the truth, Inference without a likelihood]

bibliography: references.bib
lang: en-GB
language:
  toc-title-document: On this page

format:
  html:
    theme: [default, assets/theme.scss]
    css: [assets/fonts/fonts.css, assets/katex/katex.min.css]
    html-math-method: katex  # typeset during the build, by scripts/book/maths.py
    highlight-style: github
    number-depth: 2
    toc-depth: 3
    code-summary: Show the code
    code-copy: hover
    fig-align: center
    grid:
      sidebar-width: 290px
      body-width: 830px
      margin-width: 230px
