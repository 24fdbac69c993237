"""The models that ship in the wheel, fitted on public recordings."""
