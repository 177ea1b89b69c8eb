"""The steps that change a table's columns and keep its rows: join, then prepare, then derive."""
