"""Scripts that fetch data or record results. Run one as ``python -m data_scripts.NAME``."""
