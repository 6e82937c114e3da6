package cluster

import (
	"context"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/scheduler/apis/config"

	"github.com/schedtrace/schedtrace/sandbox"
)

// Profile is a KubeSchedulerConfiguration to compare with that of the cluster.
type Profile struct{ text profileText }

// ReadProfile fails on a file that is not valid.
func ReadProfile(path string) (Profile, error) {
	text, err := readProfileFile(path)
	if err != nil {
		return Profile{}, err
	}
	if _, err := text.decode(); err != nil {
		return Profile{}, text.wrapError(err)
	}
	return Profile{text}, nil
}

// Reopen replaces the sandbox with one that has profile and objects, the result of Objects. If profile has a single
// scheduler name, it also applies to the pods of default-scheduler.
func (c *Cluster) Reopen(ctx context.Context, profile Profile, objects []sandbox.Object) error {
	read := c.Kinds()
	assumed := c.Assumed
	assumed.Profiles = nil
	assumed.ProfileError = ""
	assumed.Omitted.Extenders = nil

	options := c.Options()
	options.LoadConfig = func() (*config.KubeSchedulerConfiguration, error) {
		loaded, err := profile.text.load(&assumed)
		if err == nil && len(assumed.Profiles) == 1 && assumed.Profiles[0] != v1.DefaultSchedulerName {
			index := slices.IndexFunc(loaded.Profiles, func(p config.KubeSchedulerProfile) bool { return p.SchedulerName == v1.DefaultSchedulerName })
			loaded.Profiles[index] = *loaded.Profiles[0].DeepCopy()
			loaded.Profiles[index].SchedulerName = v1.DefaultSchedulerName
			assumed.Profiles = append(assumed.Profiles, v1.DefaultSchedulerName)
		}
		return loaded, err
	}
	c.Close()
	reopened, err := sandbox.New(ctx, options)
	if err != nil {
		return profile.text.wrapError(err)
	}
	c.Sandbox = reopened
	for _, kind := range c.Kinds() {
		if !slices.Contains(read, kind) {
			return profile.text.wrapError(fmt.Errorf("it needs the cluster's objects of kind %s, which today's configuration does not", kind.Kind))
		}
	}
	c.Assumed = assumed
	c.Apply(objects...)
	return nil
}
