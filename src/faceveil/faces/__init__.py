"""Pictures in; aligned faces and embeddings out; finding and loading models."""
