"""Speed, memory and quality beside the peers. Run `python -m bench --help`."""
