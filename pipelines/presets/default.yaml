model: {}
