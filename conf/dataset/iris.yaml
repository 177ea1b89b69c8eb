# Fisher's irises: 150 flowers of three species.
bundled: iris
target: species
