"""Motion that is unlike the wearer's usual motion."""
