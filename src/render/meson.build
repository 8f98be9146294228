render_generated = []
