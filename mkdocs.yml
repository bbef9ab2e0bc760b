site_name: lowdim
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [manual/hooks.py]
validation: { omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn }

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections]
extra: { generator: false }
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: { pygments_lang_class: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            extensions: [manual/docstrings.py]
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_heading: true
            show_source: false

nav:
  - Home: index.md
  - Which method?: guide.md
  - Tutorials:
      - tutorials/spreadsheet.md
      - tutorials/questionnaire.md
      - tutorials/panel.md
      - tutorials/embeddings.md
      - tutorials/cells.md
  - Reference:
      - commands.md
      - reading.md
      - preparing.md
      - methods.md
      - groups.md
      - choosing.md
      - questionnaires.md
      - panels.md
      - large-data.md
      - saving.md
      - equivalents.md
      - texts.md
      - data.md
      - platforms.md
      - performance.md
  - API:
      - api/clusters.md
      - api/components.md
      - api/maps.md
      - api/judging.md
      - api/predicting.md
      - api/tables.md
      - api/plot.md
      - api/datasets.md
  - Development:
      - contributing.md
      - architecture.md
      - changelog.md
