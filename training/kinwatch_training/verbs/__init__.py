"""What the workstation's verbs do: files in, files and words out."""
