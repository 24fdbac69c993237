"""When each sample was taken, on the bridge's clock. Times rise strictly, and what was lost stays a gap."""
