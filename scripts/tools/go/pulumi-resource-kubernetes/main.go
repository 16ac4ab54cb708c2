// The provider's own main embeds generated files that its Go module lacks, so this one serves it with an empty schema.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

var version string

func main() { provider.Serve("kubernetes", version, []byte("{}"), []byte("{}")) }
