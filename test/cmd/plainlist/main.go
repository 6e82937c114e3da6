// Command plainlist lists all nodes and pods with client-go, and does no more. It is the baseline of replaybench.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv(clientcmd.RecommendedConfigPathEnvVar))
	if err != nil {
		log.Fatal(err)
	}
	client := corev1.NewForConfigOrDie(config) // It asks for protobuf.
	nodes, err := client.Nodes().List(context.Background(), metav1.ListOptions{})
	if err != nil {
		log.Fatal(err)
	}
	pods, err := client.Pods(metav1.NamespaceAll).List(context.Background(), metav1.ListOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d nodes, %d pods\n", len(nodes.Items), len(pods.Items))
}
