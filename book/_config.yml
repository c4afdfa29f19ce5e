title: Exemplar SVMs
author: the esvm-core contributors
copyright: "2027"
only_build_toc_files: true

execute:
  # `make book` runs the chapters first, side by side; this setting covers every other page.
  execute_notebooks: force
  exclude_patterns: ["coursework/*"]
  timeout: -1
  stderr_output: remove

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

latex:
  use_jupyterbook_latex: false

bibtex_bibfiles: [references.bib]

sphinx:
  config:
    # Listed in full to leave out sphinx_thebe, a default whose script fails on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx.ext.viewcode
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_exercise
      - sphinx_external_toc
      - sphinx_togglebutton
      - sphinx-mathjax-offline
      - sphinxcontrib.bibtex
    autodoc_member_order: bysource
    autodoc_typehints: none
    default_role: code
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    myst_heading_anchors: 3
    myst_ref_domains: [std]  # [text](hog) means the chapter, not the function
    napoleon_use_ivar: true
    nb_execution_raise_on_error: true
    nb_merge_streams: true
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      # Without these two the theme shows a second search bar and a dead menu on phones.
      navbar_persistent: []
      home_page_in_toc: true
