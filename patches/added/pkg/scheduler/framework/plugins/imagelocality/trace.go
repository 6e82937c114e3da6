package imagelocality

func (pl *ImageLocality) TraceImageKey(image string) string { return normalizedImageName(image) }
