"""Every sentence that a carer or a resident reads."""
