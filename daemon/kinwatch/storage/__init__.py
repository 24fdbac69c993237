"""The state folder: the store, recordings, bundles and exports."""
