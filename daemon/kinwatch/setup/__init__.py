"""`kinwatch init`, which drafts a config, and `kinwatch check`, which tries one."""
