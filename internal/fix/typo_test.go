package fix

import "testing"

func TestIsTypoOf(t *testing.T) {
	for pair, expected := range map[[2]string]bool{
		{"SSD", "ssd"}: true, {"high_mem", "high-mem"}: true, {"sdd", "ssd"}: false, {"sssd", "ssd"}: true,
		{"prodution", "production"}: true, {"bacth", "batch"}: true, {"frontand", "frontend"}: true,
		{"hdd", "ssd"}: false, {"pool-a", "pool-b"}: false, {"gp2", "gp3"}: false, {"v100", "v10"}: false, {"a", "ab"}: false,
	} {
		if actual := isTypoOf(pair[0], pair[1]); actual != expected {
			t.Errorf("isTypoOf(%q) = %t", pair, actual)
		}
	}
}
