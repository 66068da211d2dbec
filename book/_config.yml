title: Reviews and ratings
author: the replicate authors
copyright: "2027"
only_build_toc_files: false
execute:
  execute_notebooks: "off"  # nbval reruns them; the book shows their stored outputs
bibtex_bibfiles: [book/references.bib]
parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]
html:
  use_multitoc_numbering: true
sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.autosummary, sphinx.ext.napoleon, sphinx-mathjax-offline]
  local_extensions: {extension: .}
  config:
    include_patterns: [book/*.md, book/api/*.rst, notebooks/*.ipynb]
    html_static_path: [book/static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_theme_options: {navbar_persistent: [], home_page_in_toc: true}
    bibtex_reference_style: author_year
    myst_heading_anchors: 3
    templates_path: [book/templates]
    autodoc_typehints: description
    autodoc_typehints_description_target: documented
    python_use_unqualified_type_names: true
    suppress_warnings: [etoc.toctree]  # autosummary adds the API pages to the table of contents
    autodoc_member_order: bysource
    napoleon_use_ivar: true
    strip_signature_backslash: true  # without it, attributes lose their trailing underscores
    toc_object_entries_show_parents: hide
    default_role: code
