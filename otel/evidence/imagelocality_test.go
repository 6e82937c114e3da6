package evidence_test

import (
	"testing"
)

func TestImageLocality(t *testing.T) {
	run(t, "ImageLocality", []example{{
		name:    "an image that one node holds",
		cluster: []string{nodeWith("a", "", "", roomy+", images: [{names: ['app:latest'], sizeBytes: 1234567890}]"), node("b", "")},
		pod:     "containers: [{name: app, image: app}]",
		scored:  byNode{"a": {"holds image app:latest (1.2G), which 1 of 2 nodes hold"}, "b": nil},
	}})
}
