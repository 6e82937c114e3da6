package replaybench

import (
	"path"
	"regexp"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/schedtrace/schedtrace/test/cluster"
)

// transactionSize keeps a transaction of nodes below etcd's limit on a request.
const transactionSize = 50

// storage writes to the cluster's own etcd. Through the API server, 60,000 pods and their statuses take many minutes.
type storage struct {
	t      testing.TB
	client *clientv3.Client
	puts   []clientv3.Op
}

type object interface {
	metav1.Object
	runtime.Object
}

func openStorage(t testing.TB, c *cluster.Cluster) *storage {
	flags, err := cluster.Get(t.Context(), c.HTTP, c.Config.Host+"/flagz")
	checkError(t, err)
	address := regexp.MustCompile(`etcd-servers\W+(http://127\.0\.0\.1:\d+)`).FindSubmatch(flags)
	if address == nil {
		t.Fatal("the API server's /flagz has no loopback etcd-servers")
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{string(address[1])}})
	checkError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return &storage{t: t, client: client}
}

// put buffers a write of o. directory is the API server's key prefix for its kind. Call flush after the last put.
func (s *storage) put(directory string, o object) {
	o.SetUID(uuid.NewUUID())
	o.SetResourceVersion("")
	o.SetCreationTimestamp(metav1.Now())
	kinds, _, err := scheme.Scheme.ObjectKinds(o)
	checkError(s.t, err)
	o.GetObjectKind().SetGroupVersionKind(kinds[0])
	value, err := runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), o)
	checkError(s.t, err)
	s.puts = append(s.puts, clientv3.OpPut(path.Join("/registry", directory, o.GetNamespace(), o.GetName()), string(value)))
	if len(s.puts) == transactionSize {
		s.flush()
	}
}

func (s *storage) flush() {
	_, err := s.client.Txn(s.t.Context()).Then(s.puts...).Commit()
	checkError(s.t, err)
	s.puts = nil
}
