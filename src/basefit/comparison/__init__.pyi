from .settings import flatten as flatten
