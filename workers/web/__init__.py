"""The web page of `synth serve`: its files, and the routes that it needs beyond those for jobs."""
